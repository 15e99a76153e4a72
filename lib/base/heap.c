/* Allocates the library's own host memory, with a reserve for signal handlers. */
#include "base/heap.h"
#include "base/process.h"
#include <stdatomic.h>

static atomic_long countdown;

/* Signal handlers allocate from this reserve. Its memory is never freed, and takes RAM only once it
 * is used. */
static _Alignas(max_align_t) char reserve[16 * CUW_MIB];
static atomic_size_t reserve_used;

static void *from_reserve(size_t bytes) {
    if (bytes > sizeof reserve)
        return NULL;
    size_t offset = atomic_fetch_add(&reserve_used, cuw_round_up(bytes, _Alignof(max_align_t)));
    return offset + bytes <= sizeof reserve ? reserve + offset : NULL;
}

void *cuw_heap_alloc(size_t bytes) {
    if (atomic_load_explicit(&countdown, memory_order_relaxed) > 0 && --countdown == 0)
        return NULL;
    if (cuw_in_signal)
        return from_reserve(bytes);
    if (bytes > CUW_KIB)
        return calloc(1, bytes);
    /* glibc's calloc bypasses the per-thread cache, so small blocks come from malloc. They are
     * cleared with explicit_bzero, because a compiler would turn malloc and memset into calloc. */
    void *memory = malloc(bytes);
    if (memory)
        explicit_bzero(memory, bytes);
    return memory;
}

void cuw_heap_free(void *memory) {
    if (memory && !cuw_in_signal && (uintptr_t)memory - (uintptr_t)reserve >= sizeof reserve)
        free(memory);
}

long cuw_heap_fail_nth(long n) {
    return atomic_exchange(&countdown, n);
}
