/* Builds the text for a comparison that found differences. */
#include "report/prose/prose.h"
#include <cuwarden/detail/measure.h>
#include <inttypes.h>

static void add_value(cuw_text *text, cuw_type type, cuw_value value) {
    int digits = cuw_part_bytes_(type) == sizeof(float) ? 9 : 17;
    if (type >= CUW_COMPLEX_FLOAT)
        cuw_text_add(text, "%.*g%+.*gi", digits, value.real[0], digits, value.real[1]);
    else if (type >= CUW_FLOAT)
        cuw_text_add(text, "%.*g", digits, value.real[0]);
    else if (type % 2)
        cuw_text_add(text, "%" PRId64, value.integer);
    else
        cuw_text_add(text, type == CUW_UINT8 ? "0x%02" PRIx64 : "%" PRIu64, value.natural);
}

static void add_difference(cuw_text *text, const cuw_mismatch_facts *facts,
                           const cuw_difference *at) {
    const cuw_compare_options *options = facts->options;
    size_t nx = options->shape[0] ? options->shape[0] : options->rows > 1 ? facts->row_length : 0;
    size_t ny = options->shape[1], origin = !!(options->flags & CUW_ONE_BASED);
    if (nx && ny)
        cuw_text_add(text, "(%zu, %zu, %zu): ", origin + at->index % nx,
                     origin + at->index / nx % ny, origin + at->index / nx / ny);
    else if (nx)
        cuw_text_add(text, "(%zu, %zu): ", origin + at->index % nx, origin + at->index / nx);
    else
        cuw_text_add(text, "%s %" PRIu64 ": ",
                     options->type == CUW_UINT8 && !origin ? "offset" : "index",
                     origin + at->index);
    add_value(text, options->type, at->a);
    if (!(options->flags & CUW_NONFINITE_)) {
        cuw_text_add(text, " against ");
        add_value(text, options->type, at->b);
    }
}

void cuw_prose_mismatch(cuw_prose *prose, const cuw_report *report) {
    const cuw_mismatch_facts *facts = report->mismatch;
    const cuw_compare_result *result = facts->result;
    bool alone = facts->options->flags & CUW_NONFINITE_, bytes = facts->options->type == CUW_UINT8;
    if (facts->golden.series)
        cuw_text_add(&prose->message, "at step %zu of \"%s\", ", facts->golden.number,
                     facts->golden.series);
    cuw_text_add(&prose->message, "%" PRIu64 " of %" PRIu64 " %s %s, first at ", result->mismatches,
                 report->count, bytes ? "bytes" : "elements", alone ? "are not finite" : "differ");
    for (int i = 0; i < facts->count; i++) {
        cuw_text_add(&prose->message, "%s", i ? "; " : "");
        add_difference(&prose->message, facts, &facts->first[i]);
    }
    if (!alone && !bytes) {
        cuw_text_add(&prose->hint,
                     "the largest errors are %g absolute, %g relative and %" PRIu64
                     " ULPs; the worst is at ",
                     result->max_absolute, result->max_relative, result->max_ulps);
        add_difference(&prose->hint, facts, &result->worst);
    }
    if (facts->golden.series)
        cuw_text_add(&prose->hint, "%sthe first of each two values is from %s",
                     prose->hint.length ? "; " : "", facts->golden.path);
    cuw_prose_note_usual(prose);
    if (facts->birth)
        cuw_prose_note_birth(prose, facts->birth);
}
