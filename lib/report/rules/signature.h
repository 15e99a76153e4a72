/* What tells one fault from another, in a form that survives edits which move lines:
 *
 *     writes "rho" | device smooth | launch step <- main | allocation make_grid <- main
 *
 * It begins with what is done to what, and then has the call path of each stack that is part of the
 * fault. It is made from what a log has, so that the library and `cuwarden report` arrive at the
 * same text. Suppression files hold it, so it must never change.
 *
 * Two accesses in one function can have the same signature. Their "place" and their "source" tell
 * them apart: hashes of the numbers and of the text of their lines. Those lines are all of the
 * user's in device code, and the innermost two in each stack of the host. */
#ifndef CUW_REPORT_RULES_SIGNATURE_H
#define CUW_REPORT_RULES_SIGNATURE_H

#include "report/prose/prose.h"
#include "stack/symbols.h"

enum { CUW_SIGNATURE_BYTES = 3900 };

/* A finding, as the library has it or as a log does. */
typedef struct {
    const char *message, *label;
    int stack_count;
    struct cuw_fault_stack {
        const char *role, *heading;
        cuw_frames frames;
    } stacks[CUW_MAX_NOTES];
} cuw_fault;

CUW_SHARED void cuw_signature_write(const cuw_fault *fault, char signature[CUW_SIGNATURE_BYTES]);

/* This has a meaning only within one build of the program. */
CUW_SHARED uint64_t cuw_signature_place(const cuw_fault *fault);

/* This reads source files. It is 0 if the finding has no lines, or if one cannot be read. */
uint32_t cuw_signature_source(const cuw_fault *fault);

/* Within one process, faults with the same key have the same signature and place. The key is much
 * faster to compute than those, and is never 0. */
uint64_t cuw_signature_key(const cuw_fault *fault);

/* The result points into the prose. Needs CUW_LOCK_REPORT and a large stack. */
cuw_fault cuw_fault_of(const cuw_prose *prose);

#endif
