/* Builds the text for races and divergence among a kernel's threads, and for undefined values. */
#include "report/prose/prose.h"

static void add_other_frames(cuw_prose *prose, const char *role, const cuw_access_facts *other,
                             const char *heading) {
    cuw_text text = cuw_prose_note(prose, role, other->frames);
    cuw_text_add(&text, "%s", heading);
}

static void add_launch_and_block(cuw_prose *prose, const cuw_report *report) {
    cuw_text text = cuw_prose_note(prose, "launch", report->stack);
    cuw_text_add(&text, "the kernel was launched at:");
    if (report->block)
        cuw_prose_note_block(prose, report->block, false);
}

static const char *why_it_races(cuw_cause cause) {
    switch (cause) {
    case CUW_CAUSE_RACE_WITH_COPY:
        return " in an asynchronous copy that nothing has waited for";
    case CUW_CAUSE_RACE_WITH_CACHE:
        return " earlier in the launch; the read-only cache may still hold the old value";
    case CUW_CAUSE_RACE_OUT_OF_SCOPE:
        return ", and the scope of one of them is only its own block";
    case CUW_CAUSE_RACE_IN_WARP:
        return ", which is safe only if their warp runs in step";
    default:
        return ", with nothing to order the two";
    }
}

void cuw_prose_kernel_race(cuw_prose *prose, const cuw_report *report) {
    const cuw_access_facts *own = report->access, *other = own->other,
                           *named = own->symbol || !other->symbol ? own : other;
    cuw_text *text = &prose->message;
    cuw_prose_begin_thread(prose, own);
    cuw_text_add(text, " %zu byte%s ", report->size, cuw_plural(report->size));
    if (report->block || named->symbol)
        cuw_text_add(
            text, "at offset %td ",
            (ptrdiff_t)(report->address - (report->block ? report->block->base : named->base)));
    cuw_text_add(text, "of ");
    cuw_prose_add_object(text, report->block, named);
    cuw_text_add(text, " that ");
    cuw_prose_add_thread(text, other);
    cuw_text_add(text, "%s", why_it_races(report->cause));
    add_other_frames(prose, "other", other, "the other thread is at:");
    add_launch_and_block(prose, report);
}

void cuw_prose_divergence(cuw_prose *prose, const cuw_report *report) {
    const cuw_access_facts *other = report->access->other;
    cuw_prose_begin_thread(prose, report->access);
    if (other) {
        cuw_text_add(&prose->message, " thread (%u,%u,%u)", other->thread[0], other->thread[1],
                     other->thread[2]);
        add_other_frames(prose, "other", other, "the other thread is at:");
    }
    add_launch_and_block(prose, report);
}

/* If the origin has a verb, the value is that instruction's undefined result. Otherwise the value
 * was read from unwritten memory. */
static void add_origin(cuw_prose *prose, const cuw_report *report) {
    const cuw_access_facts *origin = report->access->other;
    if (origin->verb) {
        cuw_text_add(&prose->message, "the undefined result of %s", origin->verb);
    } else {
        cuw_text_add(&prose->message, "a never-written part of ");
        cuw_prose_add_object(&prose->message, report->block, origin);
    }
}

void cuw_prose_undefined_used(cuw_prose *prose, const cuw_report *report) {
    const cuw_access_facts *origin = report->access->other;
    cuw_prose_begin_thread(prose, report->access);
    cuw_text_add(&prose->message, " a value that comes from ");
    add_origin(prose, report);
    add_other_frames(prose, "origin", origin,
                     origin->verb ? "that instruction is at:" : "that was read at:");
    add_launch_and_block(prose, report);
}

void cuw_prose_undefined_downloaded(cuw_prose *prose, const cuw_report *report) {
    const cuw_access_facts *origin = report->access->other;
    add_origin(prose, report);
    cuw_prose_note(prose, "fault", report->stack);
    add_other_frames(prose, "device", origin,
                     origin->verb ? "that instruction is at:" : "that was read at:");
    if (report->block)
        cuw_prose_note_block(prose, report->block, false);
}
