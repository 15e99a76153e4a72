/* Formats a finding as text for a terminal, or as a JSON record for the log. */
#ifndef CUW_REPORT_RENDER_H
#define CUW_REPORT_RENDER_H

#include "report/prose/prose.h"
#include "stack/symbols.h"

/* A buffer of this size is large enough for any record. */
#define CUW_RENDER_BYTES CUW_MIB

/* Calls a function under CUW_LOCK_REPORT and on a large stack. All functions below require both. */
void cuw_render_exclusively(void (*function)(void *), void *argument);

/* Returns the finding's location: the innermost frame of the user's code, in the first stack that
 * has one. The result is never in a system library, and is empty if there are only such frames. */
cuw_frame cuw_render_location(const cuw_prose *prose);
void cuw_render_place(cuw_text *text, const cuw_frame *frame);

void cuw_render_stack(cuw_text *text, const cuw_stack *stack);
void cuw_render_json_stack(cuw_text *text, const cuw_stack *stack);

void cuw_render_text(cuw_text *text, const cuw_prose *prose);
void cuw_render_json(cuw_text *text, const cuw_prose *prose, uint64_t id);
/* Like cuw_render_json, for a repeat of finding `id` that needs its own suppression rule. */
void cuw_render_json_variant(cuw_text *text, const cuw_prose *prose, uint64_t id);

#endif
