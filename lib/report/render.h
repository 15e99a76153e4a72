/* A finding as text for a terminal, and as a record of the log. */
#ifndef CUW_REPORT_RENDER_H
#define CUW_REPORT_RENDER_H

#include "report/prose/prose.h"
#include "stack/symbols.h"

/* A buffer of this size holds any record whole. */
#define CUW_RENDER_BYTES CUW_MIB

/* Calls a function under CUW_LOCK_REPORT and on a large stack, as all that follows needs. */
void cuw_render_exclusively(void (*function)(void *), void *argument);

/* The frame where the finding is said to be: the user's innermost one in the first stack that has
 * one. It is never in a system library, and is empty if there is no other frame. */
cuw_frame cuw_render_location(const cuw_prose *prose);
void cuw_render_place(cuw_text *text, const cuw_frame *frame);

void cuw_render_stack(cuw_text *text, const cuw_stack *stack);
void cuw_render_json_stack(cuw_text *text, const cuw_stack *stack);

void cuw_render_text(cuw_text *text, const cuw_prose *prose);
void cuw_render_json(cuw_text *text, const cuw_prose *prose, uint64_t id);
/* The same for a repeat of that finding which needs a suppression rule of its own. */
void cuw_render_json_variant(cuw_text *text, const cuw_prose *prose, uint64_t id);

#endif
