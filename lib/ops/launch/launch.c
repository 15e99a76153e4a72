/* Runs the steps of a launch that all modes share. ops/launch/runners.h has the other steps. */
#include "ops/launch/launch.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/stale/stale.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "core/race_options.h"
#include "core/raise.h"
#include "device/sim/await.h"
#include "ops/launch/arguments.h"
#include "ops/launch/observers.h"
#include "ops/launch/runners.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/summary.h"
#include <stdlib.h>
#include <string.h>

_Thread_local const char *cuw_launch_label;

/* Reports a refused launch. Programs easily miss that, because <<<...>>> returns no status. */
static bool note_outcome(cuw_call *call, const cuw_launch *launch, cuw_result result) {
    enum { OUT_OF_RESOURCES = 701 };
    if (result && !call->is_explained && !cuw_result_is_fault(result) &&
        result != CUW_RESULT_UNLOADING && cuw_call_stack(call)->origin == CUW_MODULE_PROGRAM)
        cuw_call_report(call, &(cuw_report){result == OUT_OF_RESOURCES ? CUW_CAUSE_LAUNCH_TOO_LARGE
                                                                       : CUW_CAUSE_LAUNCH_REFUSED,
                                            .name = launch->kernel->symbol,
                                            .detail = cuw_device->describe(result),
                                            .count = (uint64_t)result});
    return cuw_call_outcome(call, result);
}

void cuw_launch_count_skipped(cuw_call *call, const char *symbol) {
    if (cuw_options.max_launches && cuw_counted(CUW_COUNT_SKIPPED) >= cuw_options.max_launches) {
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_LAUNCH_LIMIT, .name = symbol,
                                            .count = cuw_options.max_launches});
        cuw_halt();
    }
    cuw_count(CUW_COUNT_SKIPPED);
    cuw_emit(&(cuw_event){CUW_EVENT_KERNEL_SKIPPED, .call = call});
}

/* Handles a launch in a dry run, where the driver only validates or captures it. */
static void skip(cuw_call *call, const cuw_launch *launch, const cuw_real_call *real) {
    if (!note_outcome(call, launch, real->run(real->arguments)) ||
        cuw_device->stream_capturing(launch->stream))
        return;
    cuw_launch_count_skipped(call, launch->kernel->symbol);
    cuw_streams_work(launch->stream, NULL);
}

/* Returns whether the kernel may signal the host through memory and wait for an answer. Under --cpu
 * the executor observes such signals, so this waits for the kernel to find out. If the kernel does
 * not signal, its pages can then be watched. */
static bool may_signal(const cuw_examination *exam, const cuw_footprint *footprint) {
    if (!cuw_mode()->sees_every_access || !footprint ||
        !(exam->has_pinned || cuw_blocks_stats(CUW_SPACE_MANAGED).live_blocks))
        return exam->has_pinned;
    if (!cuw_clocks_may_hang())
        cuw_sim_await_kernel(exam->record.stream, exam->record.symbol, &footprint->signals_host);
    bool has_ended = footprint->has_ended,
         signals = footprint->signals_host || (exam->has_pinned && !has_ended);
    if (!signals && !has_ended)
        cuw_count(CUW_COUNT_UNWATCHED);
    return signals;
}

static void announce(cuw_examination *exam, cuw_footprint *footprint, bool awaits_others) {
    cuw_launch_record *record = &exam->record;
    record->is_graph = false;
    cuw_launch_log_add(record);
    if (!cuw_mode()->sees_every_access && !exam->follows_all && cuw_race_is_enabled())
        cuw_count(CUW_COUNT_CONCURRENT);
    if (!cuw_mode()->checks_every_bound && cuw_process.closing)
        cuw_count(CUW_COUNT_LATE_LAUNCHES); /* The last check of red zones is over. */
    /* NCCL's kernels wait for each other. */
    if (may_signal(exam, footprint) || awaits_others ||
        !strncmp(record->stack->entry, "nccl", strlen("nccl"))) {
        cuw_order_unseen(record->stream, CUW_TELLS_HOST);
        cuw_order_unseen(record->stream, CUW_AFTER_UNKNOWN);
    }
    cuw_emit(
        &(cuw_event){CUW_EVENT_LAUNCHED, exam->call, .launch = record, .footprint = footprint});
}

__attribute__((noinline)) void cuw_launch_end_earlier_work(void) {
    cuw_clock clock;
    cuw_streams_read_wait(&(cuw_wait){0}, &clock);
    cuw_streams_waited(&clock, true);
}

unsigned cuw_launch_watches(void) {
    return cuw_mode()->sees_every_access
               ? cuw_observers_watches() | (cuw_options.coverage ? CUW_COUNTS_LINES : 0)
               : 0;
}

/* The arguments are examined after the real launch, while the kernel runs. */
void cuw_check_launch(cuw_call *call, const cuw_launch *launch, const cuw_real_call *real) {
    cuw_usage_step();
    if (cuw_launch_label)
        call->stack = cuw_depot_with_label(cuw_call_stack(call), cuw_launch_label);
    if (!cuw_mode()->runs_kernels) {
        skip(call, launch, real);
        return;
    }
    cuw_examination exam;
    exam.call = call;
    exam.version = cuw_blocks_version();
    if (cuw_launches_block)
        cuw_arguments_examine(&exam, launch, true, false);
    cuw_stale_find_agreement();
    const cuw_runner *runner = cuw_runner_of_mode();
    cuw_launch_state state = {call, launch, real};
    if (runner->prepare)
        runner->prepare(&state);
    cuw_result result = runner->launch ? runner->launch(&state) : real->run(real->arguments);
    bool has_caused_fault = cuw_launches_block && cuw_result_is_fault(result);
    if (has_caused_fault)
        cuw_launch_end_earlier_work();
    bool enqueued = (!result || has_caused_fault) &&
                    cuw_streams_work_alone(launch->stream, &exam.record.epoch, &exam.follows_all);
    if (runner->collect)
        runner->collect(&state, result, enqueued ? &exam.record.epoch : NULL);
    cuw_arguments_examine(&exam, launch, !cuw_launches_block, enqueued);
    bool known = launch->kernel->has_parameters || !launch->values;
    cuw_count(cuw_mode()->sees_every_access || (known && !exam.has_more)
                  ? CUW_COUNT_LAUNCHES
                  : CUW_COUNT_BLIND_LAUNCHES);
    if (enqueued)
        announce(&exam, state.footprint, state.replay.awaits_others);
    else if (state.footprint)
        cuw_footprint_release(state.footprint);
    note_outcome(call, launch, result);
}

void cuw_check_graph_kernel(cuw_call *call, const cuw_launch *launch) {
    if (cuw_mode()->instruments)
        cuw_runners_prepare_bounds(call, launch, NULL);
}
