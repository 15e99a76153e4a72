/* Builds the text for a NaN or an infinity that a kernel has produced or stored. */
#include "report/prose/prose.h"
#include <inttypes.h>
#include <string.h>

/* A negative operand after an operator gets brackets, as in "1 - (-2)". */
static void add_formula(cuw_text *text, const cuw_birth_facts *facts) {
    const double *operand = facts->operands;
    for (const char *at = facts->formula; *at; at++) {
        if (*at != '#') {
            cuw_text_add(text, "%c", *at);
            continue;
        }
        bool has_brackets = *operand < 0 && at - facts->formula >= 2 && strchr("+-*/", at[-2]);
        cuw_text_add(text, has_brackets ? "(%g)" : "%g", *operand++);
    }
}

static cuw_access_facts thread_of(const cuw_birth_facts *facts, const char *verb) {
    cuw_access_facts thread = {facts->frames, verb};
    memcpy(thread.thread, facts->thread, sizeof thread.thread);
    memcpy(thread.block, facts->block, sizeof thread.block);
    return thread;
}

static const char *value_of(const cuw_birth_facts *facts) {
    return facts->is_nan ? "a NaN" : "an infinity";
}

static void note_launch(cuw_prose *prose, const cuw_birth_facts *facts) {
    cuw_text text = cuw_prose_note(prose, "launch", facts->launched_at);
    if (facts->launch)
        cuw_text_add(&text, "in launch %" PRIu64 " of that kernel, at:", facts->launch);
    else if (facts->launched_at)
        cuw_text_add(&text, "in a node of a graph, made at:");
}

void cuw_prose_birth(cuw_prose *prose, const cuw_report *report) {
    const cuw_birth_facts *facts = report->birth;
    cuw_access_facts thread = thread_of(facts, "makes");
    cuw_prose_begin_thread(prose, &thread);
    cuw_text_add(&prose->message, " %s from ", value_of(facts));
    add_formula(&prose->message, facts);
    note_launch(prose, facts);
    cuw_text text = cuw_prose_note(prose, "arrival", facts->arrival.stack);
    cuw_text_add(&text, "%s", facts->arrival.words);
    if (report->block) {
        cuw_text_add(&text, " in ");
        cuw_prose_add_block(&text, report->block);
        cuw_text_add(&text, ", first at element %zu", facts->arrival.element);
    }
    cuw_text_add(&text, "%s", facts->arrival.stack ? ", at:" : "");
}

void cuw_prose_not_finite_store(cuw_prose *prose, const cuw_report *report) {
    const cuw_birth_facts *facts = report->birth;
    cuw_access_facts thread = thread_of(facts, "stores");
    cuw_prose_begin_thread(prose, &thread);
    cuw_text_add(&prose->message, " %s", value_of(facts));
    if (report->block) {
        cuw_text_add(&prose->message, " at element %zu of ", facts->arrival.element);
        cuw_prose_add_block(&prose->message, report->block);
    }
    note_launch(prose, facts);
    if (report->block)
        cuw_prose_note_block(prose, report->block, false);
}

void cuw_prose_note_birth(cuw_prose *prose, const cuw_birth_facts *facts) {
    cuw_access_facts thread = thread_of(facts, "made");
    cuw_text text = cuw_prose_note(prose, "birth", facts->frames);
    cuw_text_add(&text, "in launch %" PRIu64 " of its kernel, ", facts->launch);
    cuw_prose_add_thread(&text, &thread);
    cuw_text_add(&text, " %s from ", value_of(facts));
    add_formula(&text, facts);
    cuw_text_add(&text, ", at:");
}
