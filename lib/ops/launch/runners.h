/* The steps of a launch that differ between the modes of base/kernel_mode.h. */
#ifndef CUW_OPS_LAUNCH_RUNNERS_H
#define CUW_OPS_LAUNCH_RUNNERS_H

#include "checkers/access/launches.h"
#include "ops/replay/replay.h"

/* The state that a runner's steps share during one launch. */
typedef struct {
    cuw_call *call;
    const cuw_launch *launch;
    const cuw_real_call *real;
    /* The memory that the launch is known to touch, or null. The caller takes ownership of it. */
    cuw_footprint *footprint;
    cuw_replay_outcome replay;
    cuw_prepared_launch instrumented;
} cuw_launch_state;

/* Each step may be null. */
typedef struct {
    void (*prepare)(cuw_launch_state *state);
    /* Replaces the direct real call, and must make that call itself. */
    cuw_result (*launch)(cuw_launch_state *state);
    /* Runs after the real call. `epoch` is null if the call enqueued nothing. */
    void (*collect)(cuw_launch_state *state, cuw_result result, const cuw_epoch *epoch);
} cuw_runner;

const cuw_runner *cuw_runner_of_mode(void);

/* Gives an instrumented kernel the bounds of its pointers. `stream` is null for a graph's node. */
cuw_prepared_launch cuw_runners_prepare_bounds(cuw_call *call, const cuw_launch *launch,
                                               cuw_stream stream);

#endif
