#include "base/heap.h"
#include <stdatomic.h>

static atomic_long countdown;

void *cuw_heap_alloc(size_t bytes) {
    if (atomic_load_explicit(&countdown, memory_order_relaxed) > 0 && --countdown == 0)
        return NULL;
    return calloc(1, bytes);
}

long cuw_heap_fail_nth(long n) {
    return atomic_exchange(&countdown, n);
}
