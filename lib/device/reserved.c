/* Keeps the reserved address ranges in one first-in, first-out ring for each reason. */
#include "device/reserved.h"
#include "base/locks.h"
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The registry remembers no more dead blocks than this. */
enum { MOST_RANGES = 4096 };

typedef struct {
    size_t first, count, bytes;
    struct {
        void *start;
        size_t bytes;
    } ranges[MOST_RANGES];
} ring;

static ring rings[CUW_RESERVED_REASONS];

/* Returns a ring's quota. It is a small fraction of any limit on the address space, so that the
 * program keeps nearly all of that. */
static size_t most_bytes(void) {
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return cuw_min(limit.rlim_cur / 64, 256 * CUW_GIB);
}

static void unmap_oldest(ring *from) {
    munmap(from->ranges[from->first].start, from->ranges[from->first].bytes);
    from->bytes -= from->ranges[from->first].bytes;
    from->first = (from->first + 1) % MOST_RANGES;
    from->count--;
}

void cuw_reserved_add(cuw_reserved_by reason, uintptr_t start, size_t bytes) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    ring *own = &rings[reason];
    size_t most = most_bytes();
    if (bytes > most ||
        mmap((void *)start, bytes, PROT_NONE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
        munmap((void *)start, bytes);
        return;
    }
    while (own->count == MOST_RANGES || own->bytes + bytes > most)
        unmap_oldest(own);
    size_t last = (own->first + own->count++) % MOST_RANGES;
    own->ranges[last].start = (void *)start;
    own->ranges[last].bytes = bytes;
    own->bytes += bytes;
}

/* The first page may be shared with the preceding block and so be claimed already. The second
 * attempt therefore leaves that page out. */
void cuw_reserved_claim(uintptr_t start, size_t bytes) {
    size_t page = (size_t)getpagesize();
    uintptr_t first = cuw_round_down(start, page), end = cuw_round_up(start + bytes, page);
    cuw_lock(CUW_LOCK_SIMULATOR);
    for (uintptr_t from = first; from < end && from <= first + page; from += page) {
        void *mapped = mmap((void *)from, end - from, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == (void *)from) {
            cuw_reserved_add(CUW_RESERVED_BY_RESET, from, end - from);
            break;
        }
        if (mapped != MAP_FAILED)
            munmap(mapped, end - from);
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
}
