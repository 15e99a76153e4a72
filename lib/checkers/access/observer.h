/* Judges the accesses of kernels that run on the CPU, by the rules that checks.ptx has for a GPU.
 */
#ifndef CUW_CHECKERS_ACCESS_OBSERVER_H
#define CUW_CHECKERS_ACCESS_OBSERVER_H

#include "core/call.h"
#include "ptx/execute/execute.h"
#include "registry/kernels.h"

/* Memory for replayed blocks, in place of the simulator's. */
typedef struct cuw_memory_view {
    /* Sets a window around the access. False if the replay cannot follow it. */
    bool (*open)(struct cuw_memory_view *self, const cuw_thread_access *access, cuw_window *window);
} cuw_memory_view;

/* For one launch, with the blocks as they are now. Null if memory has run out. The view may be
 * null. With one, only accesses are reported: the real kernel will show whatever else stops a
 * thread. */
cuw_observer *cuw_observer_create(cuw_call *call, const cuw_kernel *kernel,
                                  const cuw_stack *node_made_at, cuw_memory_view *view);

#endif
