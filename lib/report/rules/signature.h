/* A signature identifies a fault in a form that survives edits which move lines:
 *
 *     writes "rho" | device smooth | launch step <- main | allocation make_grid <- main
 *
 * It begins with the action and its object, followed by the call path of each stack that is part of
 * the fault. It uses only information that the log contains, so that the library and `cuwarden
 * report` compute the same text. Suppression files contain signatures, so the format must never
 * change.
 *
 * Two accesses in one function can have the same signature. Two hashes tell them apart: the "place"
 * hashes their line numbers, and the "source" hashes the text of those lines. Both cover all of the
 * user's frames in device code, and the user's innermost two frames in each host stack. */
#ifndef CUW_REPORT_RULES_SIGNATURE_H
#define CUW_REPORT_RULES_SIGNATURE_H

#include "report/prose/prose.h"
#include "stack/symbols.h"

enum { CUW_SIGNATURE_BYTES = 3900 };

/* The parts of a finding that make up its signature. They come from the library or from a log. */
typedef struct {
    const char *message, *label;
    int stack_count;
    struct cuw_fault_stack {
        const char *role, *heading;
        cuw_frames frames;
    } stacks[CUW_MAX_NOTES];
} cuw_fault;

CUW_SHARED void cuw_signature_write(const cuw_fault *fault, char signature[CUW_SIGNATURE_BYTES]);

/* Returns the place hash, which is comparable only within one build of the program. */
CUW_SHARED uint64_t cuw_signature_place(const cuw_fault *fault);

/* Returns the source hash, for which it reads the source files. Returns 0 if the finding has no
 * line numbers, or if a line cannot be read. */
uint32_t cuw_signature_source(const cuw_fault *fault);

/* Within one process, faults with the same key have the same signature and place. The key is much
 * faster to compute than those, and is never 0. */
uint64_t cuw_signature_key(const cuw_fault *fault);

/* The result points into the prose. Needs CUW_LOCK_REPORT and a large stack. */
cuw_fault cuw_fault_of(const cuw_prose *prose);

#endif
