/* What can be learnt about ordinary host memory. */
#ifndef CUW_CORE_HOST_MEMORY_H
#define CUW_CORE_HOST_MEMORY_H

#include "report/finding.h"

typedef struct {
    /* Finds the live heap block that holds the address. */
    bool (*find)(uintptr_t address, uintptr_t *base, size_t *bytes);
    /* Whether a heap block starts at the address. This is quicker than `find`. */
    bool (*starts_block)(uintptr_t address);
    /* Asks for cuw_check_registered_free to be called when the block at the address is freed. */
    void (*mark)(uintptr_t address);
    /* Returns the usable size of the block at `base`, which may exceed the requested size. */
    size_t (*usable)(uintptr_t base);
} cuw_heap_watcher;

/* The preloaded library sets this when it interposes malloc. Otherwise it is null. */
CUW_SHARED extern const cuw_heap_watcher *cuw_heap;

/* A very cheap test for ordinary host memory. It is true only for the thread's stack and for the
 * starts of heap blocks, so false proves nothing. */
bool cuw_host_memory_is_stack_or_heap(uintptr_t address);

/* Returns the object that a range starts in. `capacity` is the object size that the compiler knows,
 * or SIZE_MAX. */
cuw_host_object cuw_host_memory_object(uintptr_t start, size_t bytes, size_t capacity);

#endif
