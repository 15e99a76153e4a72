/* What can be learnt about ordinary host memory. */
#ifndef CUW_CORE_HOST_MEMORY_H
#define CUW_CORE_HOST_MEMORY_H

#include "report/finding.h"

typedef struct {
    /* Finds the live heap block that holds the address. */
    bool (*find)(uintptr_t address, uintptr_t *base, size_t *bytes);
    /* Whether one starts there, which is quicker to answer. */
    bool (*starts_block)(uintptr_t address);
    /* Asks to be told of that block's free, through cuw_check_registered_free. */
    void (*mark)(uintptr_t address);
    /* How many bytes at a block's base the allocator has set aside for it. */
    size_t (*usable)(uintptr_t base);
} cuw_heap_watcher;

/* Set by an entrance that watches malloc. */
CUW_SHARED extern const cuw_heap_watcher *cuw_heap;

/* True only of the thread's stack and of the heap, and not of all of those. It costs next to
 * nothing. */
bool cuw_host_memory_is_evident(uintptr_t address);

/* The object that a range starts in. `capacity` is what the compiler knows, or SIZE_MAX. */
cuw_host_object cuw_host_memory_object(uintptr_t start, size_t bytes, size_t capacity);

#endif
