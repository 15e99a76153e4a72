/* Checks the accesses of kernels on the CPU, by the same rules as checks.ptx does on a GPU. */
#ifndef CUW_CHECKERS_ACCESS_OBSERVER_H
#define CUW_CHECKERS_ACCESS_OBSERVER_H

#include "core/call.h"
#include "ptx/execute/execute.h"
#include "registry/kernels.h"

/* The memory that replayed blocks use, in place of the simulator's. */
typedef struct cuw_memory_view {
    /* Sets a window around the access. Returns false if the replay cannot provide the memory. */
    bool (*open)(struct cuw_memory_view *self, const cuw_thread_access *access, cuw_window *window);
} cuw_memory_view;

/* Creates the observer for one launch, with the blocks as they are now. Returns null if memory has
 * run out. `view` may be null. With a view, only bad accesses are reported, because the real kernel
 * will show whatever else stops a thread. */
cuw_observer *cuw_observer_create(cuw_call *call, const cuw_kernel *kernel,
                                  const cuw_stack *node_made_at, cuw_memory_view *view);

#endif
