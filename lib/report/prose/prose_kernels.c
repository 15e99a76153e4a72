/* Builds the text for kernel faults and corrupted memory, where only the effect was observed and
 * not the access itself. */
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "report/prose/prose.h"
#include <inttypes.h>

static cuw_text note_launch(cuw_prose *prose, const cuw_suspects *suspects, int index) {
    static const char *const roles[CUW_MOST_SUSPECTS] = {"launch", "launch_2", "launch_3",
                                                         "launch_4"};
    return cuw_prose_note(prose, roles[index], suspects->launches[index].stack);
}

static void add_next_step(cuw_prose *prose, const cuw_suspects *suspects) {
    const char *separator = prose->hint.length ? "; " : "";
    if (cuw_mode()->sees_every_access) /* This mode has already checked every access. */
        return;
    if (!cuw_process.has_hooks)
        cuw_text_add(
            &prose->hint,
            "%sunder cuwarden run, the report names the kernels, and with --exact the line",
            separator);
    else if (!cuw_mode()->instruments)
        cuw_text_add(&prose->hint, "%s--exact names the line and the thread", separator);
    else if (!suspects->certain && suspects->count != 1)
        cuw_text_add(&prose->hint, "%s--pinpoint names the kernel that did it", separator);
}

static void add_argument(cuw_text *text, const cuw_fault_facts *facts, int suspect, int index) {
    const cuw_pointer_argument *argument = &facts->suspects.launches[suspect].pointers[index];
    const cuw_block *block = &facts->targets[suspect][index].block;
    cuw_word_use use = facts->targets[suspect][index].use;
    if (use == CUW_WORD_NOT_LOADED)
        return;
    if (!argument->direct)
        cuw_text_add(text, "the member at offset %d of ", argument->offset);
    cuw_text_add(text, "argument %d is %s", argument->parameter + 1,
                 use == CUW_WORD_MAY_BE_PADDING ? "padding or " : "");
    if (argument->serial)
        cuw_text_add(text, argument->state == CUW_STATE_LIVE ? "live" : "FREED");
    else if (!argument->address)
        cuw_text_add(text, "null or 0");
    else
        cuw_text_add(text, "%s (0x%" PRIxPTR ")",
                     facts->targets[suspect][index].on_host ? "HOST MEMORY" : "unknown",
                     argument->address);
    if (block->serial) {
        cuw_text_add(text, " (offset %td of ", (ptrdiff_t)(argument->address - block->base));
        cuw_prose_add_block(text, block);
        cuw_text_add(text, ")");
    }
    cuw_text_add(text, "; ");
}

void cuw_prose_kernel_fault(cuw_prose *prose, const cuw_report *report) {
    enum { ROOM_FOR_LAUNCHED_AT = 16 };
    const cuw_fault_facts *facts = report->fault;
    const cuw_suspects *suspects = &facts->suspects;
    cuw_text_add(&prose->message, "%s", facts->place);
    if (report->block) {
        cuw_text_add(&prose->message, "; the address is 0x%" PRIxPTR ", at offset %td of ",
                     report->address, (ptrdiff_t)(report->address - report->block->base));
        cuw_prose_add_block(&prose->message, report->block);
    }
    for (int i = 0; i < suspects->count; i++) {
        cuw_text text = note_launch(prose, suspects, i);
        cuw_text_add(&text, suspects->count == 1 ? "it was "
                            : i                  ? "before that came "
                                                 : "the last kernel was ");
        cuw_prose_add_kernel(&text, suspects->launches[i].symbol, suspects->launches[i].stack);
        cuw_text_add(&text, "; ");
        text.capacity -= ROOM_FOR_LAUNCHED_AT;
        for (int k = 0; k < suspects->launches[i].pointer_count; k++)
            add_argument(&text, facts, i, k);
        text.capacity += ROOM_FOR_LAUNCHED_AT;
        cuw_text_add(&text, "launched at:");
    }
    if (report->block)
        cuw_prose_note_block(prose, report->block, report->block->state != CUW_BLOCK_LIVE);
    if (report->stack) {
        cuw_text text = cuw_prose_note(prose, "fault", report->stack);
        cuw_text_add(&text, "%s was the first to see it, at:", report->name);
    }
    if (!facts->names_line_and_thread)
        add_next_step(prose, suspects);
}

static void add_corruption(cuw_text *text, const cuw_report *report) {
    const cuw_block *block = report->block;
    uintptr_t first = report->address, end = first + report->size;
    bool inside = report->cause == CUW_CAUSE_POISON_WRITTEN;
    cuw_text_add(text, "a kernel%s wrote %s ",
                 block->space == CUW_SPACE_PINNED ? " or host code" : "",
                 inside                ? "to"
                 : first < block->base ? "before the start of"
                                       : "past the end of");
    cuw_prose_add_block(text, block);
    cuw_text_add(text, "%s, at offsets %td to %td; found", inside ? " after it was freed" : "",
                 (ptrdiff_t)(first - block->base), (ptrdiff_t)(end - 1 - block->base));
    uintptr_t shown = cuw_min(end, cuw_round_down(first, 4) + 4);
    for (uintptr_t at = first; at < shown; at++)
        cuw_text_add(text, " %02x", report->corruption.found >> at % 4 * 8 & 0xff);
    cuw_text_add(text, "%s", shown < end ? " ..." : "");
}

static void note_suspects(cuw_prose *prose, const cuw_suspects *suspects) {
    for (int i = 0; i < suspects->count; i++) {
        cuw_text text = note_launch(prose, suspects, i);
        cuw_text_add(&text, "%s", suspects->certain ? "it was " : "");
        cuw_prose_add_kernel(&text, suspects->launches[i].symbol, suspects->launches[i].stack);
        if (!suspects->certain)
            cuw_text_add(&text, " %s given the block %s",
                         suspects->launches[i].is_graph ? "may have been" : "was",
                         suspects->recent ? "since its last check" : "earlier");
        cuw_text_add(&text, ", launched at:");
    }
    if (suspects->more)
        cuw_text_add(&prose->hint, "%sthere were more launches", prose->hint.length ? "; " : "");
    add_next_step(prose, suspects);
}

void cuw_prose_corruption(cuw_prose *prose, const cuw_report *report) {
    const cuw_suspects *suspects = report->corruption.suspects;
    add_corruption(&prose->message, report);
    if (report->cause == CUW_CAUSE_POISON_WRITTEN && !suspects->stale && cuw_process.has_hooks)
        cuw_text_add(&prose->hint,
                     "no kernel was given the block since its free, so either a stale pointer to "
                     "it is kept in memory, or an index ran far past another block");
    else if (!suspects->count && cuw_process.has_hooks)
        cuw_text_add(&prose->hint, "no recent launch had the block among its arguments");
    note_suspects(prose, suspects);
    /* The free's stack is shown only for a write after free, since it did not cause an overflow. */
    cuw_prose_note_block(prose, report->block, report->cause == CUW_CAUSE_POISON_WRITTEN);
    if (report->stack) {
        cuw_text text = cuw_prose_note(prose, "fault", report->stack);
        cuw_text_add(&text, "found at:");
    }
}
