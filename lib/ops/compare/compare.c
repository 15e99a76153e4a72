#include "ops/compare/compare.h"
#include "base/text.h"
#include "ops/compare/pipeline.h"
#include "ops/wait.h"
#include "report/prose.h"
#include "report/summary.h"
#include <inttypes.h>

enum { SHOWN = 5, SEARCHED_BYTES = 4096 };

static bool is_alone(const cuw_comparison *comparison) {
    return comparison->options.flags & CUW_NONFINITE_;
}

static cuw_result fetch_values(const cuw_comparison *comparison, cuw_difference *difference) {
    unsigned char bytes[2][sizeof(cuw_value)] = {{0}};
    cuw_result result = cuw_pipeline_fetch(comparison, 0, difference->index, 1, bytes[0]);
    result = result ? result : cuw_pipeline_fetch(comparison, 1, difference->index, 1, bytes[1]);
    difference->a = cuw_value_(comparison->options.type, bytes[0]);
    difference->b = cuw_value_(comparison->options.type, bytes[1]);
    return result;
}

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

static void add_difference(cuw_text *text, const cuw_comparison *comparison,
                           const cuw_difference *at) {
    const cuw_compare_options *options = &comparison->options;
    size_t nx = options->shape[0] ? options->shape[0] : options->rows > 1 ? comparison->count : 0;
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
    if (!is_alone(comparison)) {
        cuw_text_add(text, " against ");
        add_value(text, options->type, at->b);
    }
}

/* The mismatch after `index`, which exists. One nearby is found without a second comparison. */
static bool find_next(const cuw_comparison *comparison, uint64_t index, uint64_t *next) {
    unsigned char stages[2][SEARCHED_BYTES];
    size_t most = SEARCHED_BYTES / cuw_type_bytes_(comparison->options.type);
    uint64_t total = comparison->count * comparison->ends[0].region.rows;
    cuw_scan scan = {
        {(uintptr_t)stages[0], (uintptr_t)stages[1]}, {0, 0}, 0, 1, index + 1, comparison->options};
    cuw_statistics_ statistics = {0};
    for (int tries = 64; tries-- && !statistics.mismatches && scan.first < total;
         scan.first += scan.count) {
        scan.count = cuw_min(most, comparison->count - scan.first % comparison->count);
        if (cuw_pipeline_fetch(comparison, 0, scan.first, scan.count, stages[0]) ||
            cuw_pipeline_fetch(comparison, 1, scan.first, scan.count, stages[1]))
            return false;
        cuw_scan_on_host(&scan, &statistics);
    }
    *next = statistics.first;
    return statistics.mismatches;
}

static void report_mismatch(cuw_call *call, const cuw_comparison *comparison,
                            const cuw_compare_result *result) {
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_MISMATCH, "%s", "");
    cuw_text text = cuw_text_over(report.message, sizeof report.message);
    cuw_text_add(&text, "%" PRIu64 " of %zu %s %s, first at ", result->mismatches,
                 comparison->count * comparison->ends[0].region.rows,
                 comparison->options.type == CUW_UINT8 ? "bytes" : "elements",
                 is_alone(comparison) ? "are not finite" : "differ");
    cuw_difference next = result->first;
    add_difference(&text, comparison, &next);
    for (uint64_t shown = 1;
         shown < cuw_min(SHOWN, result->mismatches) &&
         find_next(comparison, next.index, &next.index) && !fetch_values(comparison, &next);
         shown++) {
        cuw_text_add(&text, "; ");
        add_difference(&text, comparison, &next);
    }
    if (!is_alone(comparison) && comparison->options.type != CUW_UINT8) {
        text = cuw_text_over(report.hint, sizeof report.hint);
        cuw_text_add(&text,
                     "the largest errors are %g absolute, %g relative and %" PRIu64
                     " ULPs; the worst is at ",
                     result->max_absolute, result->max_relative, result->max_ulps);
        add_difference(&text, comparison, &result->worst);
    }
    const cuw_address_info *places = comparison->places;
    const cuw_address_info *named = &places[cuw_address_space(&places[0]) != CUW_SPACE_DEVICE &&
                                            places[1].state != CUW_STATE_UNKNOWN];
    if (named->state != CUW_STATE_UNKNOWN)
        cuw_describe_block(&report, &named->block);
    cuw_call_report(call, &report);
}

static void warn(cuw_call *call, const char *what) {
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_VACUOUS_COMPARE, "comparison of %s cannot fail", what);
    report.severity = CUW_SEVERITY_WARNING;
    cuw_call_report(call, &report);
}

static bool check_ranges(cuw_call *call, cuw_comparison *comparison) {
    static const char *const roles[] = {"first range", "second range"};
    const cuw_operand *ends = comparison->ends;
    for (int i = 0; i < 2; i++) {
        cuw_use use = {"comparison", roles[i], "reads", .end = ends[i]};
        if (!cuw_check_use(call, &use, ends[i].region.start, &comparison->places[i]))
            return false;
        if (comparison->places[i].unanswered)
            return cuw_call_outcome(call, CUW_RESULT_UNLOADING);
    }
    if (ends[1].side == CUW_SIDE_DEVICE &&
        cuw_address_space(&comparison->places[1]) == CUW_SPACE_PINNED)
        return cuw_call_reject(call, CUW_KIND_WRONG_SPACE,
                               "the device's range of a comparison is pinned host memory");
    if (ends[0].region.start == ends[1].region.start &&
        ends[0].region.pitch == ends[1].region.pitch && !is_alone(comparison))
        warn(call, "a range with itself");
    return true;
}

bool cuw_check_compare(cuw_call *call, cuw_comparison *comparison, cuw_compare_result *result) {
    cuw_statistics_ statistics = {0};
    cuw_count(CUW_COUNT_COMPARISONS);
    if (!comparison->count) {
        warn(call, "zero bytes");
        return true;
    }
    cuw_check_wait(call, &(cuw_wait){.stream = comparison->options.stream}, NULL);
    if (call->result || !check_ranges(call, comparison) ||
        !cuw_call_outcome(call, cuw_pipeline_run(comparison, &statistics)))
        return false;
    cuw_statistics_publish_(&statistics, result);
    if (!statistics.mismatches)
        return true;
    if (!cuw_call_outcome(call, fetch_values(comparison, &result->first)) ||
        !cuw_call_outcome(call, fetch_values(comparison, &result->worst)))
        return false;
    if (comparison->options.flags & CUW_EXPECT)
        report_mismatch(call, comparison, result);
    return true;
}
