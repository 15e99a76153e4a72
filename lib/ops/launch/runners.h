/* The steps of a launch that differ between the modes of base/kernel_mode.h. */
#ifndef CUW_OPS_LAUNCH_RUNNERS_H
#define CUW_OPS_LAUNCH_RUNNERS_H

#include "checkers/access/launches.h"
#include "ops/replay/replay.h"

/* One launch on its way through a runner. */
typedef struct {
    cuw_call *call;
    const cuw_launch *launch;
    const cuw_real_call *real;
    /* The memory that the launch touches, as far as it is known; or null. The caller takes it over.
     */
    cuw_footprint *footprint;
    cuw_replay_outcome replay;
    cuw_prepared_launch instrumented;
} cuw_launch_state;

/* Each step may be null. */
typedef struct {
    void (*prepare)(cuw_launch_state *state);
    /* Makes the real call. Without this step that call is simply made. */
    cuw_result (*launch)(cuw_launch_state *state);
    /* Comes after the real call. `epoch` is null if that has enqueued nothing. */
    void (*collect)(cuw_launch_state *state, cuw_result result, const cuw_epoch *epoch);
} cuw_runner;

const cuw_runner *cuw_runner_of_mode(void);

/* Gives an instrumented kernel its bounds. A null stream stands for a graph. */
cuw_prepared_launch cuw_runners_prepare_bounds(cuw_call *call, const cuw_launch *launch,
                                               cuw_stream stream);

#endif
