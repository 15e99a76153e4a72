/* The words of a finding. Needs CUW_LOCK_REPORT and a large stack. */
#ifndef CUW_REPORT_PROSE_PROSE_H
#define CUW_REPORT_PROSE_PROSE_H

#include "base/text/text.h"
#include "report/finding.h"

enum { CUW_MAX_NOTES = 8, CUW_MAX_SENTENCE = 1024 };

/* A stack under a heading. Either may be missing. */
typedef struct {
    const char *role; /* its key in the log */
    const cuw_stack *stack;
    char heading[CUW_MAX_SENTENCE];
} cuw_note;

typedef struct {
    const cuw_report *report;
    cuw_text message, hint;
    int note_count;
    cuw_note notes[CUW_MAX_NOTES + 1]; /* the first is where the finding is said to be */
    char buffers[2][CUW_MAX_SENTENCE];
} cuw_prose;

void cuw_prose_write(cuw_prose *prose, const cuw_report *report);

/* The rest serves the functions that causes.def names. Each adds all notes that it wants. */
typedef void cuw_prose_function(cuw_prose *prose, const cuw_report *report);
cuw_prose_function cuw_prose_direction, cuw_prose_overrun, cuw_prose_kernel_fault,
    cuw_prose_kernel_access, cuw_prose_kernel_stop, cuw_prose_corruption, cuw_prose_mismatch,
    cuw_prose_race, cuw_prose_stale, cuw_prose_kernel_race, cuw_prose_undefined_used,
    cuw_prose_undefined_downloaded, cuw_prose_leak, cuw_prose_handles, cuw_prose_destroyed_handle,
    cuw_prose_growth, cuw_prose_birth, cuw_prose_not_finite_store, cuw_prose_divergence;

/* Adds a note, and returns its heading to be filled in. */
cuw_text cuw_prose_note(cuw_prose *prose, const char *role, const cuw_stack *stack);
/* Adds the notes on where a block is, where it was allocated and, with `freed`, where that. */
void cuw_prose_note_block(cuw_prose *prose, const cuw_block *block, bool freed);
/* Adds the usual notes: the report's stack, and then its block. */
void cuw_prose_note_usual(cuw_prose *prose);
/* Adds a note on the instruction that made a NaN or an infinity. */
void cuw_prose_note_birth(cuw_prose *prose, const cuw_birth_facts *facts);
/* The label in quotes, or else something like "a 4000-byte device block". */
void cuw_prose_add_block(cuw_text *text, const cuw_block *block);
/* By the label of its launch, if that is not null and has one. */
void cuw_prose_add_kernel(cuw_text *text, const char *symbol, const cuw_stack *launch);
/* The block, or if that is null the facts' object. */
void cuw_prose_add_object(cuw_text *text, const cuw_block *block, const cuw_access_facts *facts);
/* A kernel's thread and its verb. The second begins the message so, and notes its frames. */
void cuw_prose_add_thread(cuw_text *text, const cuw_access_facts *facts);
void cuw_prose_begin_thread(cuw_prose *prose, const cuw_access_facts *facts);
/* "device", "pinned", "stream-ordered", ... */
const char *cuw_prose_memory(const cuw_block *block);
/* Adds a {field} that only a range has. */
void cuw_prose_add_range_field(cuw_text *text, const char *field, const cuw_report *report);

#endif
