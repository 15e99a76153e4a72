/* Gives instrumented kernels their bounds and their block table, and remembers their launches. */
#ifndef CUW_CHECKERS_ACCESS_LAUNCHES_H
#define CUW_CHECKERS_ACCESS_LAUNCHES_H

#include "checkers/access/device_state.h"
#include "core/call.h"
#include "ptx/instrument/instrument.h"
#include "registry/kernels.h"

/* Set in the id of a launch that is a node of a graph. */
enum { CUW_IN_GRAPH = 1 << (CUW_LAUNCH_ID_BITS - 1) };

typedef struct {
    uint32_t id, number;
    const cuw_kernel *kernel;
    const cuw_stack *stack;
    uint64_t registry_version;
    cuw_epoch epoch;
    bool is_enqueued;
    /* The launch's number among those of its kernel. Only --warn-nan counts them. */
    uint64_t of_kernel;
} cuw_checked_launch;

/* The state of a launch from before its real call until after it. */
typedef struct {
    uint32_t id;
    cuw_stream_table *table; /* May be null. */
} cuw_prepared_launch;

/* Fills in the kernel's extra parameter. A null stream means that the launch is a node of a graph.
 * If memory has run out, the parameter lets every access pass, and that is counted. */
cuw_prepared_launch cuw_launches_prepare(cuw_call *call, const cuw_kernel *kernel,
                                         const void *const *values, cuw_stream stream,
                                         cuw_check_parameter *parameter);
/* Call this before a graph is launched. */
cuw_prepared_launch cuw_launches_prepare_graph(cuw_stream stream);
/* Call this after the real call, for either kind of launch. `epoch` is null if nothing was
 * enqueued. */
void cuw_launches_end(cuw_prepared_launch prepared, const cuw_epoch *epoch);

/* Marks the bounds of the graph nodes that were given this block as outdated. */
void cuw_launches_block_freed(const cuw_block *block);
/* Returns the launch's record, or null if it is too old. The caller holds CUW_LOCK_ACCESS. */
const cuw_checked_launch *cuw_launches_find(uint32_t id);
/* Returns how many launches have been recorded since this one. */
uint32_t cuw_launches_age(const cuw_checked_launch *launch);

#endif
