#include "base/reach.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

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

size_t cuw_reach(uintptr_t start, size_t bytes, bool write) {
    enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; /* Linux 5.14; older headers lack them */
    uintptr_t page = cuw_round_down(start, (size_t)getpagesize());
    if (!madvise((void *)page, cuw_add(start - page, bytes),
                 write ? POPULATE_WRITE : POPULATE_READ))
        return bytes;
    return reach_by_maps(start, bytes, write);
}
