/* The words for what a kernel did, where only its traces were seen. */
#include "base/process.h"
#include "report/prose.h"
#include <inttypes.h>

static cuw_text note_launch(cuw_prose *prose, const cuw_suspects *suspects, int index) {
    static const char *const roles[CUW_MOST_SUSPECTS] = {"launch", "launch_2", "launch_3",
                                                         "launch_4"};
    return cuw_prose_note(prose, roles[index], suspects->launches[index].stack);
}

static void add_argument(cuw_text *text, const cuw_pointer_argument *argument,
                         const cuw_block *block, bool on_host) {
    cuw_text_add(text, "%sargument %d is ", argument->direct ? "" : "a word of ",
                 argument->parameter + 1);
    if (argument->serial)
        cuw_text_add(text, argument->state == CUW_STATE_LIVE ? "live" : "FREED");
    else if (!argument->address)
        cuw_text_add(text, "null or 0");
    else
        cuw_text_add(text, "%s (0x%" PRIxPTR ")", on_host ? "HOST MEMORY" : "unknown",
                     argument->address);
    if (block->serial) {
        cuw_text_add(text, " (offset %td of ", (ptrdiff_t)(argument->address - block->base));
        cuw_prose_add_block(text, block);
        cuw_text_add(text, ")");
    }
    cuw_text_add(text, "; ");
}

void cuw_prose_kernel_fault(cuw_prose *prose, const cuw_report *report) {
    enum { KEPT_FOR_THE_END = 16 };
    const cuw_fault_facts *facts = report->fault;
    const cuw_suspects *suspects = &facts->suspects;
    cuw_text_add(&prose->message, "%s", facts->place);
    for (int i = 0; i < suspects->count; i++) {
        cuw_text text = note_launch(prose, suspects, i);
        cuw_text_add(&text, suspects->count == 1 ? "it was "
                            : i                  ? "before that came "
                                                 : "the last kernel was ");
        cuw_prose_add_kernel(&text, suspects->launches[i].symbol);
        cuw_text_add(&text, "; ");
        text.capacity -= KEPT_FOR_THE_END;
        for (int k = 0; k < suspects->launches[i].pointer_count; k++)
            add_argument(&text, &suspects->launches[i].pointers[k], &facts->targets[i][k].block,
                         facts->targets[i][k].on_host);
        text.capacity += KEPT_FOR_THE_END;
        cuw_text_add(&text, "launched at:");
    }
    if (report->stack) {
        cuw_text text = cuw_prose_note(prose, "fault", report->stack);
        cuw_text_add(&text, "%s was the first to see it, at:", report->name);
    }
    if (suspects->count > 1)
        cuw_text_add(&prose->hint, "--pinpoint names the one guilty kernel");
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
        cuw_prose_add_kernel(&text, suspects->launches[i].symbol);
        if (!suspects->certain)
            cuw_text_add(&text, " was given the block %s",
                         suspects->recent ? "since it was last seen whole" : "earlier");
        cuw_text_add(&text, ", launched at:");
    }
    if (suspects->count > 1)
        cuw_text_add(&prose->hint, "%s--pinpoint names the one guilty kernel",
                     suspects->more ? "there were more; " : "");
    else if (!suspects->count)
        cuw_text_add(&prose->hint, cuw_process.sees_all
                                       ? "no recent launch had the block among its arguments; "
                                         "--pinpoint checks after each one"
                                       : "under cuwarden run, the report names the kernels");
}

void cuw_prose_corruption(cuw_prose *prose, const cuw_report *report) {
    add_corruption(&prose->message, report);
    note_suspects(prose, report->corruption.suspects);
    /* A free that found an overflow is no part of the fault. */
    cuw_prose_note_block(prose, report->block, report->cause == CUW_CAUSE_POISON_WRITTEN);
    if (report->stack) {
        cuw_text text = cuw_prose_note(prose, "fault", report->stack);
        cuw_text_add(&text, "found at:");
    }
}
