#include "ops/launch.h"
#include "base/options.h"
#include "base/process.h"
#include "checkers/access/access.h"
#include "checkers/access/launches.h"
#include "checkers/race/race.h"
#include "checkers/stale/stale.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "core/raise.h"
#include "device/sim/await.h"
#include "device/sim/listener.h"
#include "ops/arguments.h"
#include "ops/observers.h"
#include "ops/replay/replay.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/summary.h"
#include <stdlib.h>
#include <string.h>

_Thread_local const char *cuw_launch_label;

/* A launch has no result that a program must look at, so its refusal is easily missed. */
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

/* The driver only checks the launch, or captures it. */
static void skip(cuw_call *call, const cuw_launch *launch, const cuw_real_call *real) {
    if (!note_outcome(call, launch, real->run(real->arguments)) ||
        cuw_device->stream_capturing(launch->stream))
        return;
    cuw_launch_count_skipped(call, launch->kernel->symbol);
    cuw_streams_work(launch->stream, NULL);
}

/* Whether the kernel may signal the host and wait for it. On the CPU that is seen, and the host
 * waits to see it, so that its pages can then be watched. */
static bool may_signal(const cuw_examination *exam, const cuw_footprint *footprint) {
    if (!cuw_options.cpu || !footprint ||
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
    cuw_launch_log_add(record);
    if (!cuw_options.cpu && !exam->follows_all && cuw_race_is_enabled())
        cuw_count(CUW_COUNT_CONCURRENT);
    if (!cuw_options.cpu && !cuw_options.exact && cuw_process.closing)
        cuw_count(CUW_COUNT_LATE_LAUNCHES); /* the red zones have had their last check */
    /* NCCL's kernels wait for each other. */
    if (may_signal(exam, footprint) || awaits_others ||
        !strncmp(record->stack->entry, "nccl", strlen("nccl"))) {
        cuw_order_unseen(record->stream, CUW_TELLS_HOST);
        cuw_order_unseen(record->stream, CUW_AFTER_UNKNOWN);
    }
    cuw_emit(
        &(cuw_event){CUW_EVENT_LAUNCHED, exam->call, .launch = record, .footprint = footprint});
}

__attribute__((noinline)) static void end_earlier_work(void) {
    cuw_clock clock;
    cuw_streams_read_wait(&(cuw_wait){0}, &clock);
    cuw_streams_waited(&clock, true);
}

unsigned cuw_launch_watches(void) {
    return cuw_options.cpu ? cuw_observers_watches() | (cuw_options.coverage ? CUW_COUNTS_LINES : 0)
                           : 0;
}

typedef struct {
    cuw_call *call;
    const cuw_kernel *kernel;
    cuw_footprint **footprint; /* is set, unless accesses are not traced */
} observed_launch;

static void attach_observers(void *data, cuw_execution *execution) {
    const observed_launch *launch = data;
    if (cuw_observers_attach(execution, launch->call, launch->kernel, NULL, launch->footprint))
        cuw_count(CUW_COUNT_CPU_LAUNCHES);
}

static cuw_result run(const cuw_real_call *real, observed_launch launch) {
    if (!cuw_options.cpu)
        return real->run(real->arguments);
    cuw_sim_checks = &(cuw_sim_launch_checks){attach_observers, &launch};
    cuw_result result = real->run(real->arguments);
    cuw_sim_checks = NULL;
    return result;
}

/* A null stream stands for a graph. */
static cuw_prepared_launch prepare_checks(cuw_call *call, const cuw_launch *launch,
                                          cuw_stream stream) {
    if (cuw_options.exact)
        cuw_access_count(call, launch->kernel);
    if (!launch->checks)
        return (cuw_prepared_launch){0};
    return cuw_launches_prepare(call, launch->kernel, launch->values,
                                stream && !cuw_device->stream_capturing(stream) ? stream : NULL,
                                launch->checks);
}

/* The arguments are examined after the real launch, while the kernel runs. */
void cuw_check_launch(cuw_call *call, const cuw_launch *launch, const cuw_real_call *real) {
    cuw_usage_step();
    if (cuw_launch_label)
        call->stack = cuw_depot_with_label(cuw_call_stack(call), cuw_launch_label);
    if (!cuw_device->runs_kernels && !cuw_sim_runs_kernels()) {
        skip(call, launch, real);
        return;
    }
    cuw_examination exam;
    exam.call = call;
    exam.version = cuw_blocks_version();
    if (cuw_launches_block)
        cuw_arguments_examine(&exam, launch, true, false);
    cuw_stale_find_agreement();
    cuw_replay_outcome replay =
        cuw_replays_kernels() ? cuw_replay(call, launch) : (cuw_replay_outcome){0};
    cuw_footprint *footprint = replay.footprint;
    cuw_prepared_launch prepared = prepare_checks(call, launch, launch->stream);
    cuw_result result = run(real, (observed_launch){call, launch->kernel, &footprint});
    cuw_replay_launched(&replay, !result || cuw_result_is_fault(result));
    bool is_guilty = cuw_launches_block && cuw_result_is_fault(result);
    if (is_guilty)
        end_earlier_work();
    bool enqueued = (!result || is_guilty) &&
                    cuw_streams_work_alone(launch->stream, &exam.record.epoch, &exam.follows_all);
    if (enqueued && (cuw_options.cpu || cuw_options.warn_nan))
        cuw_kernels_count_launch(launch->kernel);
    cuw_launches_end(prepared, enqueued ? &exam.record.epoch : NULL);
    cuw_arguments_examine(&exam, launch, !cuw_launches_block, enqueued);
    bool known = launch->kernel->has_parameters || !launch->values;
    cuw_count(cuw_options.cpu || (known && !exam.has_more) ? CUW_COUNT_LAUNCHES
                                                           : CUW_COUNT_BLIND_LAUNCHES);
    if (enqueued)
        announce(&exam, footprint, replay.awaits_others);
    else if (footprint)
        cuw_footprint_release(footprint);
    note_outcome(call, launch, result);
}

void cuw_check_graph_kernel(cuw_call *call, const cuw_launch *launch) {
    prepare_checks(call, launch, NULL);
}
