/* Finds the bounds of host objects, from the heap hooks, the compiler or AddressSanitizer. */
#include "core/host_memory.h"
#include "base/threads/large_stack.h"
#include <string.h>

const cuw_heap_watcher *cuw_heap;

/* Null unless the program was built with AddressSanitizer. */
__attribute__((weak)) void *asan_first_poisoned(void *start,
                                                size_t bytes) __asm__("__asan_region_is_poisoned");
__attribute__((weak)) const char *asan_locate(void *address, char *name, size_t name_bytes,
                                              void **base,
                                              size_t *bytes) __asm__("__asan_locate_address");

static cuw_host_object ask_sanitizer(uintptr_t start, size_t bytes) {
    uintptr_t poisoned = (uintptr_t)asan_first_poisoned((void *)start, bytes);
    if (!poisoned)
        return (cuw_host_object){"host object", start, bytes, false, false};
    char name[1];
    void *base = NULL;
    size_t size = 0;
    bool on_heap = !strcmp(asan_locate((void *)start, name, sizeof name, &base, &size), "heap");
    bool inside = start - (uintptr_t)base < size;
    if (on_heap && inside && poisoned == start)
        return (cuw_host_object){"heap block", (uintptr_t)base, size, true, true};
    uintptr_t from = inside ? (uintptr_t)base : start;
    return (cuw_host_object){on_heap ? "heap block" : "host object", from,
                             cuw_min(poisoned, inside ? from + size : poisoned) - from, false,
                             false};
}

bool cuw_host_memory_is_stack_or_heap(uintptr_t address) {
    return cuw_stack_holds(address, 1) || (cuw_heap && cuw_heap->starts_block(address));
}

cuw_host_object cuw_host_memory_object(uintptr_t start, size_t bytes, size_t capacity) {
    cuw_host_object object = {"heap block", .on_heap = true};
    if (cuw_heap && !cuw_stack_holds(start, bytes) &&
        cuw_heap->find(start, &object.base, &object.bytes))
        return object;
    if (capacity != SIZE_MAX && (capacity < bytes || !asan_first_poisoned))
        return (cuw_host_object){"host object", start, capacity, false, false};
    return asan_first_poisoned ? ask_sanitizer(start, bytes) : (cuw_host_object){0};
}
