/* Opens a library call's operands in the simulator, runs the computation and updates the
 * checkers. */
#include "ops/library/library_results.h"
#include "base/heap.h"
#include "checkers/race/watch.h"
#include "core/late.h"
#include "core/race_options.h"
#include "device/sim/direct.h"
#include "ops/library/library_shadow.h"
#include "registry/blocks.h"

/* The computation has finished, but the program cannot know that until it waits. So the operand is
 * watched for host accesses until then. */
static void watch_operand(const cuw_library_job *job, const cuw_library_operand *operand) {
    cuw_block block;
    if (!job->epoch.tick || operand->has_gaps || !cuw_race_is_enabled() ||
        !cuw_blocks_containing(operand->region.start, &block))
        return;
    cuw_watch_begin(&block,
                    &(cuw_access){operand->effect & CUW_OPERAND_IS_WRITTEN ? CUW_WRITES : CUW_READS,
                                  .what = job->name, .stack = job->stack, .stream = job->stream,
                                  .epoch = job->epoch, .region = operand->region});
}

static void watch_operands(const cuw_library_job *job, const uintptr_t *hosts) {
    for (size_t i = 0; i < job->count; i++)
        if (hosts[i] && hosts[i] == job->operands[i].region.start && !job->operands[i].is_on_host)
            watch_operand(job, &job->operands[i]);
}

static bool can_reach_operands(const cuw_library_job *job) {
    for (const cuw_library_operand *at = job->operands; at < job->operands + job->count; at++)
        if (!at->is_on_host && !cuw_region_empty(&at->region) &&
            cuw_sim_missing_access_at(at->region.start, job->device, &(int){0}) !=
                CUW_SIM_IS_USABLE)
            return false;
    return true;
}

/* Finds each operand's host address. Ends the watches on the operands, because OpenBLAS's threads
 * must not touch a protected page. Returns false if an operand has been freed. */
static bool open_operands(const cuw_library_job *job, uintptr_t *hosts) {
    for (size_t i = 0; i < job->count; i++) {
        const cuw_region *region = &job->operands[i].region;
        cuw_window window = {0};
        if (cuw_region_empty(region))
            continue;
        if (!job->operands[i].is_on_host &&
            !cuw_sim_open(region->start, cuw_region_span(region), &window))
            return false;
        hosts[i] = region->start + window.to_host;
        if (!window.to_host)
            cuw_watch_end(region->start, cuw_region_span(region));
    }
    return true;
}

static void report_failure(const cuw_library_job *job, cuw_kind kind, const char *words) {
    cuw_late_report *late = cuw_late_create();
    if (!late)
        return;
    late->report = (cuw_report){CUW_CAUSE_PLAIN, kind, .name = job->name, .detail = words,
                                .stack = job->stack};
    cuw_late_add(late);
}

void cuw_library_job_run(const cuw_library_job *job) {
    uintptr_t *hosts = cuw_heap_alloc((job->count + 1) * sizeof *hosts);
    cuw_sim_hold_memory(1);
    if (!hosts) {
        report_failure(job, CUW_KIND_OUT_OF_MEMORY,
                       "the host has no memory to compute a library call");
    } else if (!open_operands(job, hosts)) {
        report_failure(job, CUW_KIND_USE_AFTER_FREE,
                       "an operand of this library call is freed before the call has run");
    } else if (!can_reach_operands(job)) {
        report_failure(job, CUW_KIND_KERNEL_FAULT,
                       "an operand of this library call lies in memory that the current device has "
                       "no access to; is it another device's?");
    } else {
        cuw_library_origins inherited = cuw_library_read_input_origins(job, hosts);
        const char *failure = job->compute(job->arguments, hosts);
        if (failure)
            report_failure(job, job->kind_of_failure, failure);
        cuw_library_mark_outputs(job, hosts, inherited);
        watch_operands(job, hosts);
    }
    cuw_sim_hold_memory(-1);
    cuw_heap_free(hosts);
}
