/* Tests whether host memory is accessible, without touching it. madvise gives a quick answer for a
 * range that is wholly accessible. Otherwise /proc/self/maps tells where access ends. */
#include "base/reach.h"
#include "base/threads/large_stack.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Extends *reached over the mapping in one line of /proc/self/maps. Returns false at a gap, or at a
 * mapping that lacks the permission. */
static bool extend(const char *line, bool write, uintptr_t *reached) {
    char *at;
    uintptr_t from = strtoull(line, &at, 16), to = strtoull(at + 1, &at, 16);
    if (to <= *reached)
        return true;
    if (from > *reached || at[write ? 2 : 1] == '-')
        return false;
    *reached = to;
    return true;
}

/* The slow but exact method. Without /proc, the whole range counts as accessible. */
static size_t reach_by_maps(uintptr_t start, size_t bytes, bool write) {
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return bytes;
    uintptr_t reached = start;
    char text[1024], line[48] = "";
    size_t length = 0;
    bool more = true;
    for (ssize_t count; more && (count = read(maps, text, sizeof text)) > 0;)
        for (const char *at = text; more && at < text + count; at++)
            if (*at == '\n') {
                more = extend(line, write, &reached) && reached - start < bytes;
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = *at;
            }
    close(maps);
    return cuw_min(reached - start, bytes);
}

size_t cuw_reach(uintptr_t start, size_t bytes, bool write) {
    /* These are new in Linux 5.14, and older headers lack them. */
    enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };
    uintptr_t page = cuw_round_down(start, (size_t)getpagesize());
    if (cuw_stack_holds(start, bytes) || !madvise((void *)page, cuw_add(start - page, bytes),
                                                  write ? POPULATE_WRITE : POPULATE_READ))
        return bytes;
    return reach_by_maps(start, bytes, write);
}
