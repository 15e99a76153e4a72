/* Validates the ranges of a comparison, runs it, and reports the first differences. */
#include "ops/compare/compare.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "checkers/finite/arrivals.h"
#include "ops/compare/pipeline.h"
#include "ops/copy.h"
#include "ops/memory/capacity.h"
#include "ops/wait.h"
#include "report/summary.h"

enum { SEARCHED_BYTES = 4096 };

static bool checks_one_array(const cuw_comparison *comparison) {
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

/* Finds the next mismatch after `index`. It searches only a short distance, to avoid a second full
 * comparison, and returns false if there is none that near. */
__attribute__((noinline)) static bool find_next(const cuw_comparison *comparison, uint64_t index,
                                                uint64_t *next) {
    unsigned char stages[2][SEARCHED_BYTES];
    size_t most = SEARCHED_BYTES / cuw_type_bytes_(comparison->options.type);
    uint64_t total = comparison->count * comparison->operands[0].region.rows;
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

/* Finds the instruction that produced one of the listed values, if any of them is a NaN or an
 * infinity that a kernel has made. */
static bool find_birth(const cuw_comparison *comparison, const cuw_mismatch_facts *facts,
                       cuw_birth_facts *birth) {
    size_t bytes = cuw_type_bytes_(comparison->options.type);
    for (int i = 0; i < 2 * facts->count; i++) {
        uint64_t index = facts->first[i / 2].index;
        uintptr_t row =
            cuw_region_row(&comparison->operands[i % 2].region, index / comparison->count);
        if (cuw_arrivals_find_birth(row + index % comparison->count * bytes, bytes, birth))
            return true;
    }
    return false;
}

static void report_mismatch(cuw_call *call, const cuw_comparison *comparison,
                            const cuw_compare_result *result) {
    cuw_mismatch_facts facts = {
        comparison->golden, &comparison->options, result, comparison->count, 1, {result->first}};
    for (cuw_difference *next = facts.first + 1;
         (size_t)facts.count < cuw_min(CUW_MOST_DIFFERENCES, result->mismatches) &&
         find_next(comparison, next[-1].index, &next->index) && !fetch_values(comparison, next);
         next++)
        facts.count++;
    cuw_birth_facts birth;
    facts.birth = find_birth(comparison, &facts, &birth) ? &birth : NULL;
    const cuw_address_info *infos = comparison->infos;
    const cuw_address_info *named = &infos[cuw_address_space(&infos[0]) != CUW_SPACE_DEVICE &&
                                           infos[1].state != CUW_STATE_UNKNOWN];
    cuw_call_report(call,
                    &(cuw_report){CUW_CAUSE_MISMATCH, .label = comparison->golden.series,
                                  .block = named->state == CUW_STATE_UNKNOWN ? NULL : &named->block,
                                  .count = comparison->count * comparison->operands[0].region.rows,
                                  .mismatch = &facts});
}

static void warn(cuw_call *call, const char *what) {
    cuw_call_report(call, &(cuw_report){CUW_CAUSE_VACUOUS_COMPARE, .detail = what});
}

static bool check_range(cuw_call *call, cuw_comparison *comparison, int i) {
    cuw_use use = {"comparison", i ? "second range" : "first range", "reads",
                   .operand = comparison->operands[i]};
    cuw_address_info *info = &comparison->infos[i];
    if (!cuw_check_use(call, &use, use.operand.region.start, info))
        return false;
    if (cuw_mode()->sees_every_access)
        cuw_arrivals_check(&use.operand.region, info->state == CUW_STATE_LIVE ? &info->block : NULL,
                           "it reached a comparison", cuw_call_stack(call));
    return !info->unanswered || cuw_call_outcome(call, CUW_RESULT_UNLOADING);
}

bool cuw_check_second_array(cuw_call *call, cuw_comparison *comparison) {
    cuw_check_wait(call, &(cuw_wait){.stream = comparison->options.stream}, NULL);
    return !call->result && (!comparison->count || check_range(call, comparison, 1));
}

static bool check_ranges(cuw_call *call, cuw_comparison *comparison) {
    const cuw_operand *operands = comparison->operands;
    if (!check_range(call, comparison, 0) || !check_range(call, comparison, 1))
        return false;
    if (operands[1].side == CUW_SIDE_DEVICE &&
        cuw_address_space(&comparison->infos[1]) == CUW_SPACE_PINNED)
        return cuw_call_reject(call, CUW_KIND_WRONG_SPACE,
                               "the device's range of a comparison is pinned host memory");
    if (operands[0].region.start == operands[1].region.start &&
        operands[0].region.pitch == operands[1].region.pitch && !checks_one_array(comparison))
        warn(call, "a range with itself");
    return true;
}

typedef struct {
    const cuw_comparison *comparison;
    cuw_statistics_ *statistics;
} pipeline_run;

static cuw_result run_pipeline(const void *data) {
    const pipeline_run *run = data;
    *run->statistics = (cuw_statistics_){0};
    return cuw_pipeline_run(run->comparison, run->statistics);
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
        !cuw_call_outcome(call, cuw_capacity_run(&(cuw_real_call){
                                    run_pipeline, &(pipeline_run){comparison, &statistics}})))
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
