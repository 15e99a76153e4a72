#include "check/host_memory.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool (*cuw_heap_lookup)(uintptr_t address, uintptr_t *base, size_t *bytes);

/* Null unless the program was built with AddressSanitizer. */
__attribute__((weak)) void *asan_first_poisoned(void *start,
                                                size_t bytes) __asm__("__asan_region_is_poisoned");
__attribute__((weak)) const char *asan_locate(void *address, char *name, size_t name_bytes,
                                              void **base,
                                              size_t *bytes) __asm__("__asan_locate_address");

static cuw_host_object ask_sanitizer(uintptr_t start, size_t bytes) {
    uintptr_t poisoned = (uintptr_t)asan_first_poisoned((void *)start, bytes);
    if (!poisoned)
        return (cuw_host_object){"host object", start, bytes, false};
    char name[1];
    void *base = NULL;
    size_t size = 0;
    bool on_heap = !strcmp(asan_locate((void *)start, name, sizeof name, &base, &size), "heap");
    bool inside = start - (uintptr_t)base < size;
    if (on_heap && inside && poisoned == start)
        return (cuw_host_object){"heap block", (uintptr_t)base, size, true};
    uintptr_t from = inside ? (uintptr_t)base : start;
    return (cuw_host_object){on_heap ? "heap block" : "host object", from,
                             cuw_min(poisoned, inside ? from + size : poisoned) - from, false};
}

cuw_host_object cuw_host_memory_object(uintptr_t start, size_t bytes, size_t room) {
    cuw_host_object object = {"heap block", 0, 0, false};
    if (cuw_heap_lookup && cuw_heap_lookup(start, &object.base, &object.bytes))
        return object;
    if (room != SIZE_MAX && (room < bytes || !asan_first_poisoned))
        return (cuw_host_object){"host object", start, room, false};
    return asan_first_poisoned ? ask_sanitizer(start, bytes) : (cuw_host_object){0};
}

/* Slow but exact. With no /proc, everything counts as reachable. */
static size_t reach_by_maps(uintptr_t start, size_t bytes, bool write) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return bytes;
    uintptr_t reached = start;
    char *line = NULL, *at;
    for (size_t size = 0; reached - start < bytes && getline(&line, &size, maps) > 0;) {
        uintptr_t from = strtoull(line, &at, 16), to = strtoull(at + 1, &at, 16);
        if (to <= reached)
            continue;
        if (from > reached || at[write ? 2 : 1] == '-')
            break;
        reached = to;
    }
    free(line);
    fclose(maps);
    return cuw_min(reached - start, bytes);
}

size_t cuw_host_memory_reach(uintptr_t start, size_t bytes, bool write) {
    enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; /* Linux 5.14; older headers lack them */
    uintptr_t page = cuw_round_down(start, (size_t)getpagesize());
    if (!madvise((void *)page, cuw_add(start - page, bytes),
                 write ? POPULATE_WRITE : POPULATE_READ))
        return bytes;
    return reach_by_maps(start, bytes, write);
}
