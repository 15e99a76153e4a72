/* Gives checked kernels their bounds and their table, and remembers their launches. */
#ifndef CUW_CHECKERS_ACCESS_LAUNCHES_H
#define CUW_CHECKERS_ACCESS_LAUNCHES_H

#include "checkers/access/device_state.h"
#include "core/call.h"
#include "ptx/instrument/instrument.h"
#include "registry/kernels.h"

/* In the id of a launch that is a node of a graph. */
enum { CUW_IN_GRAPH = 1 << (CUW_LAUNCH_ID_BITS - 1) };

typedef struct {
    uint32_t id, number;
    const cuw_kernel *kernel;
    const cuw_stack *stack;
    uint64_t registry_version;
    cuw_epoch epoch;
    bool is_enqueued;
    uint64_t of_kernel; /* Its number among its kernel's launches; only --warn-nan counts those. */
} cuw_checked_launch;

/* A launch, from before its real call until after it. */
typedef struct {
    uint32_t id;
    cuw_stream_table *table; /* or null */
} cuw_prepared_launch;

/* Fills in the parameter. A null stream stands for a graph. If memory has run out, the parameter
 * lets every access pass, and that is counted. */
cuw_prepared_launch cuw_launches_prepare(cuw_call *call, const cuw_kernel *kernel,
                                         const void *const *values, cuw_stream stream,
                                         cuw_check_parameter *parameter);
/* Before a graph is launched. */
cuw_prepared_launch cuw_launches_prepare_graph(cuw_stream stream);
/* After either. `epoch` is null if nothing was enqueued. */
void cuw_launches_end(cuw_prepared_launch prepared, const cuw_epoch *epoch);

/* The kernels of graphs that were given the block can no longer trust their bounds. */
void cuw_launches_block_freed(const cuw_block *block);
/* Null if it is too old. Needs CUW_LOCK_ACCESS. */
const cuw_checked_launch *cuw_launches_find(uint32_t id);
/* How many have come since. */
uint32_t cuw_launches_age(const cuw_checked_launch *launch);

#endif
