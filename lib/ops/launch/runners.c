/* Defines the runner of each kernel mode. */
#include "ops/launch/runners.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "checkers/access/access.h"
#include "device/sim/listener.h"
#include "ops/launch/observers.h"
#include "report/summary.h"

/* ---- Replayed ---- */

static void prepare_replayed(cuw_launch_state *state) {
    state->replay = cuw_replay(state->call, state->launch);
    state->footprint = state->replay.footprint;
}

static void collect_replayed(cuw_launch_state *state, cuw_result result, const cuw_epoch *epoch) {
    cuw_replay_launched(&state->replay, !result || cuw_result_is_fault(result));
    if (epoch && cuw_options.warn_nan)
        cuw_kernels_count_launch(state->launch->kernel);
}

/* ---- Instrumented ---- */

cuw_prepared_launch cuw_runners_prepare_bounds(cuw_call *call, const cuw_launch *launch,
                                               cuw_stream stream) {
    cuw_access_count(call, launch->kernel);
    if (!launch->checks)
        return (cuw_prepared_launch){0};
    return cuw_launches_prepare(call, launch->kernel, launch->values,
                                stream && !cuw_device->stream_capturing(stream) ? stream : NULL,
                                launch->checks);
}

static void prepare_instrumented(cuw_launch_state *state) {
    state->instrumented =
        cuw_runners_prepare_bounds(state->call, state->launch, state->launch->stream);
}

static void prepare_both(cuw_launch_state *state) {
    prepare_replayed(state);
    prepare_instrumented(state);
}

/* If there was no replay, collect_replayed only counts the launch. */
static void collect_instrumented(cuw_launch_state *state, cuw_result result,
                                 const cuw_epoch *epoch) {
    collect_replayed(state, result, epoch);
    cuw_launches_end(state->instrumented, epoch);
}

/* ---- On the CPU ---- */

static void attach_observers(void *data, cuw_execution *execution) {
    cuw_launch_state *state = data;
    if (cuw_observers_attach(execution, state->call, state->launch->kernel, NULL,
                             &state->footprint))
        cuw_count(CUW_COUNT_CPU_LAUNCHES);
}

static cuw_result launch_on_cpu(cuw_launch_state *state) {
    cuw_sim_checks = &(cuw_sim_launch_checks){attach_observers, state};
    cuw_result result = state->real->run(state->real->arguments);
    cuw_sim_checks = NULL;
    return result;
}

static void collect_on_cpu(cuw_launch_state *state, cuw_result result, const cuw_epoch *epoch) {
    (void)result;
    if (epoch)
        cuw_kernels_count_launch(state->launch->kernel);
}

/* Skipped and native kernels need no steps. */
const cuw_runner *cuw_runner_of_mode(void) {
    static const cuw_runner runners[CUW_KERNEL_MODES] = {
        [CUW_KERNELS_REPLAYED] = {prepare_replayed, NULL, collect_replayed},
        [CUW_KERNELS_INSTRUMENTED] = {prepare_instrumented, NULL, collect_instrumented},
        [CUW_KERNELS_INSTRUMENTED_AND_REPLAYED] = {prepare_both, NULL, collect_instrumented},
        [CUW_KERNELS_ON_CPU] = {NULL, launch_on_cpu, collect_on_cpu}};
    return &runners[cuw_mode()->id];
}
