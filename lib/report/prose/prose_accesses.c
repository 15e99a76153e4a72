/* Builds the text for a faulty access by a kernel's thread. */
#include "report/prose/prose.h"
#include "stack/depot.h"
#include "stack/symbols.h"
#include <inttypes.h>
#include <string.h>

/* A variable inside a function is demangled as "kernel(float*)::tile". */
void cuw_prose_add_object(cuw_text *text, const cuw_block *block, const cuw_access_facts *facts) {
    if (block) {
        cuw_prose_add_block(text, block);
    } else if (facts->symbol) {
        const char *name = cuw_symbols_demangle(facts->symbol), *scope = strrchr(name, ':');
        cuw_text_add(text, "the %zu-byte %s \"%s\"", facts->bytes, facts->object,
                     scope ? scope + 1 : name);
    } else if (!facts->alignment) { /* Only a bounds check sets the alignment. */
        cuw_text_add(text, "%s", facts->object);
    } else {
        cuw_text_add(text, "its %zu bytes of %s", facts->bytes, facts->object);
    }
}

static void add_distance(cuw_text *text, const cuw_report *report) {
    const cuw_access_facts *facts = report->access;
    size_t bytes = report->block ? report->block->bytes : facts->bytes;
    ptrdiff_t offset =
        (ptrdiff_t)(report->address - (report->block ? report->block->base : facts->base));
    size_t distance = offset < 0 ? -(size_t)offset : (size_t)offset - bytes;
    if (offset >= 0 && (size_t)offset < bytes)
        cuw_text_add(text, " at offset %td, across the end of ", offset);
    else if (distance)
        cuw_text_add(text, ", %zu byte%s %s of ", distance, cuw_plural(distance),
                     offset < 0 ? "before the start" : "past the end");
    else
        cuw_text_add(text, " just past the end of ");
    cuw_prose_add_object(text, report->block, report->access);
}

/* Adds a hint if the index seems to have wrapped in 32 bits. The access is then 2^32 elements, or
 * bytes, away from the intended one. Either a signed index into a large array has overflowed to a
 * negative number, or an unsigned index has gone just below zero. */
static void hint_at_wrapped_index(cuw_prose *prose, const cuw_report *report) {
    enum { NEAR = 1 << 20, WIDEST_ELEMENT = 256 };
    const int64_t range = (int64_t)1 << 32;
    int64_t offset = (int64_t)(report->address - report->block->base),
            bytes = (int64_t)report->block->bytes;
    for (int64_t unit = 1; unit <= WIDEST_ELEMENT; unit++) {
        int64_t index = offset / unit;
        bool overflowed = offset < -NEAR && index >= INT32_MIN && offset + range * unit < bytes,
             underflowed = offset >= bytes + NEAR && index < range && index >= range - NEAR;
        if (!overflowed && !underflowed)
            continue;
        cuw_text_add(&prose->hint,
                     "%sthe index has wrapped in 32 bits: ", prose->hint.length ? "; " : "");
        if (overflowed)
            cuw_text_add(&prose->hint,
                         "an int has overflowed to a negative number, so compute it in size_t");
        else
            cuw_text_add(&prose->hint, "%" PRId64 " has become %" PRId64 " as an unsigned int",
                         index - range, index);
        return;
    }
}

static void add_fault(cuw_text *text, const cuw_report *report) {
    const cuw_block *block = report->block;
    if (report->cause == CUW_CAUSE_DEVICE_OVERRUN) {
        add_distance(text, report);
        return;
    }
    if (block) {
        cuw_text_add(text, " at offset %td of ", (ptrdiff_t)(report->address - block->base));
        cuw_prose_add_object(text, report->block, report->access);
    } else {
        cuw_text_add(text, " at 0x%" PRIxPTR, report->address);
    }
    if (report->cause == CUW_CAUSE_DEVICE_MISALIGNED)
        cuw_text_add(text, ", which is not aligned to %u bytes", report->access->alignment);
    else if (report->cause == CUW_CAUSE_DEVICE_STRAYS)
        cuw_text_add(text, ", outside the part of that pool that its pointer came from");
    else if (block)
        cuw_text_add(text, ", after it was freed");
    else
        cuw_text_add(text, ", which %s", report->detail);
}

static void note_launch(cuw_prose *prose, const cuw_report *report) {
    const cuw_access_facts *facts = report->access;
    cuw_text text = cuw_prose_note(prose, "launch", report->stack);
    if (facts->parameter && facts->member >= 0)
        cuw_text_add(&text, "the pointer is at offset %d of argument %d; ", facts->member,
                     facts->parameter);
    else if (facts->parameter)
        cuw_text_add(&text, "the pointer is argument %d; ", facts->parameter);
    cuw_text_add(&text, "%s%zu such access%s in this %s", report->count ? "" : "at least ",
                 cuw_max(report->count, 1), report->count > 1 ? "es" : "",
                 facts->in_graph ? "node of a graph" : "launch");
    if (facts->has_ended_kernel)
        cuw_text_add(&text, ", which was ended because it kept making them");
    cuw_text_add(&text, "%s", !report->stack ? "" : facts->in_graph ? ", made at:" : ", at:");
}

void cuw_prose_add_thread(cuw_text *text, const cuw_access_facts *facts) {
    cuw_text_add(text, "thread (%u,%u,%u) of block (%u,%u,%u) %s", facts->thread[0],
                 facts->thread[1], facts->thread[2], facts->block[0], facts->block[1],
                 facts->block[2], facts->verb);
}

static bool has_a_line(const cuw_stack *frames) {
    for (int i = 0; frames && i < frames->given->count; i++)
        if (frames->given->at[i].line)
            return true;
    return false;
}

void cuw_prose_begin_thread(cuw_prose *prose, const cuw_access_facts *facts) {
    const cuw_stack *launch = prose->report->stack;
    if (launch && launch->label)
        cuw_text_add(&prose->message, "in kernel \"%s\", ", launch->label);
    cuw_prose_add_thread(&prose->message, facts);
    cuw_prose_note(prose, "device", facts->frames);
    if (!has_a_line(facts->frames))
        cuw_text_add(&prose->hint, "%sbuild with -lineinfo to get the kernel's line",
                     prose->hint.length ? "; " : "");
}

void cuw_prose_kernel_stop(cuw_prose *prose, const cuw_report *report) {
    cuw_prose_begin_thread(prose, report->access);
    cuw_text text = cuw_prose_note(prose, "launch", report->stack);
    cuw_text_add(&text, "that ends the kernel, which was launched at:");
}

void cuw_prose_kernel_access(cuw_prose *prose, const cuw_report *report) {
    const cuw_access_facts *facts = report->access;
    cuw_prose_begin_thread(prose, facts);
    cuw_text_add(&prose->message, " %zu byte%s", report->size, cuw_plural(report->size));
    add_fault(&prose->message, report);
    if (report->cause == CUW_CAUSE_DEVICE_OVERRUN && report->block)
        hint_at_wrapped_index(prose, report);
    note_launch(prose, report);
    if (report->block)
        cuw_prose_note_block(prose, report->block, report->block->state != CUW_BLOCK_LIVE);
    if (facts->landed_in) {
        cuw_text text = cuw_prose_note(prose, "landing", facts->landed_in->allocated_at);
        cuw_text_add(&text, "the access was carried out, at offset %td of ",
                     (ptrdiff_t)(report->address - facts->landed_in->base));
        cuw_prose_add_block(&text, facts->landed_in);
        cuw_text_add(&text, ", allocated at:");
    }
}
