/* Builds the text of a finding: its message, its hint and its notes. Requires CUW_LOCK_REPORT and a
 * large stack. */
#ifndef CUW_REPORT_PROSE_PROSE_H
#define CUW_REPORT_PROSE_PROSE_H

#include "base/text/text.h"
#include "report/finding.h"

enum { CUW_MAX_NOTES = 8, CUW_MAX_SENTENCE = 1024 };

/* A stack under a heading. Either may be missing. */
typedef struct {
    const char *role; /* The note's key in the log. */
    const cuw_stack *stack;
    char heading[CUW_MAX_SENTENCE];
} cuw_note;

typedef struct {
    const cuw_report *report;
    cuw_text message, hint;
    int note_count;
    cuw_note notes[CUW_MAX_NOTES + 1]; /* The first note gives the finding's location. */
    char buffers[2][CUW_MAX_SENTENCE];
} cuw_prose;

void cuw_prose_write(cuw_prose *prose, const cuw_report *report);

/* The rest of this file is for the functions that causes.def names. Each of those functions must
 * add all of its finding's notes. */
typedef void cuw_prose_function(cuw_prose *prose, const cuw_report *report);
cuw_prose_function cuw_prose_direction, cuw_prose_overrun, cuw_prose_kernel_fault,
    cuw_prose_kernel_access, cuw_prose_kernel_stop, cuw_prose_corruption, cuw_prose_mismatch,
    cuw_prose_race, cuw_prose_stale, cuw_prose_kernel_race, cuw_prose_undefined_used,
    cuw_prose_undefined_downloaded, cuw_prose_leak, cuw_prose_handles, cuw_prose_destroyed_handle,
    cuw_prose_growth, cuw_prose_birth, cuw_prose_not_finite_store, cuw_prose_divergence;

/* Adds a note, and returns its heading to be filled in. */
cuw_text cuw_prose_note(cuw_prose *prose, const char *role, const cuw_stack *stack);
/* Adds a note that describes the block and its allocation and, with `freed`, a note on its free. */
void cuw_prose_note_block(cuw_prose *prose, const cuw_block *block, bool freed);
/* Adds the usual notes: the report's stack, and then its block. */
void cuw_prose_note_usual(cuw_prose *prose);
/* Adds a note on the instruction that made a NaN or an infinity. */
void cuw_prose_note_birth(cuw_prose *prose, const cuw_birth_facts *facts);
/* Appends the block's label in quotes, or else a description such as "a 4000-byte device block". */
void cuw_prose_add_block(cuw_text *text, const cuw_block *block);
/* Appends the label of the kernel's launch, or else the demangled symbol. `launch` may be null. */
void cuw_prose_add_kernel(cuw_text *text, const char *symbol, const cuw_stack *launch);
/* Appends the name of the block or, if `block` is null, of the object in `facts`. */
void cuw_prose_add_object(cuw_text *text, const cuw_block *block, const cuw_access_facts *facts);
/* cuw_prose_add_thread appends a thread's coordinates and its verb. cuw_prose_begin_thread starts
 * the message with the same text, and adds a note with the thread's frames. */
void cuw_prose_add_thread(cuw_text *text, const cuw_access_facts *facts);
void cuw_prose_begin_thread(cuw_prose *prose, const cuw_access_facts *facts);
/* Returns the block's kind of memory, such as "device", "pinned" or "stream-ordered". */
const char *cuw_prose_memory(const cuw_block *block);
/* Appends the value of a {field} that only findings about a range have. */
void cuw_prose_add_range_field(cuw_text *text, const char *field, const cuw_report *report);

#endif
