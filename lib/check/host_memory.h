/* What can be learnt about ordinary host memory. */
#ifndef CUW_CHECK_HOST_MEMORY_H
#define CUW_CHECK_HOST_MEMORY_H

#include "base/base.h"

typedef struct {
    const char *what; /* such as "heap block"; null if nothing is known */
    uintptr_t base;
    size_t bytes;
    bool freed;
} cuw_host_object;

/* Set by an entrance that watches malloc. Finds the live heap block that holds the address. */
CUW_SHARED extern bool (*cuw_heap_lookup)(uintptr_t address, uintptr_t *base, size_t *bytes);

/* The object that a range starts in. `room` is what the compiler knows, or SIZE_MAX. */
cuw_host_object cuw_host_memory_object(uintptr_t start, size_t bytes, size_t room);

/* How many bytes at the start of the range host code may read, or write. */
size_t cuw_host_memory_reach(uintptr_t start, size_t bytes, bool write);

#endif
