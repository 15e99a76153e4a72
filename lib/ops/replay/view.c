/* Fetches and caches the pages of a replay's view. ops/replay/view.h describes the algorithm. */
#include "ops/replay/view.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/reach.h"
#include "checkers/uninit/results.h"
#include "checkers/uninit/uploads.h"
#include "device/guard.h"
#include "device/jobs.h"
#include "ptx/execute/memory/shadow.h"
#include "registry/blocks.h"
#include <sys/mman.h>
#include <wchar.h>

enum { PAGE_BYTES = 32 << 10, MOST_PAGES = 320, MOST_PAGES_IN_A_COPY = 16 };
enum { SLAB_BYTES = 2 << 20, ALIGNMENT = 64 };

/* cuw_view_add takes addresses from this range, which lies above all real memory and below the
 * executor's windows. */
#define ADDED_START ((uintptr_t)1 << 51)
#define ADDED_STRIDE ((uintptr_t)1 << 32)

/* The part of one allocation that lies in one aligned page, or a range from cuw_view_add. */
typedef struct cuw_view_page {
    uintptr_t start;
    size_t bytes;
    char *host;   /* The host copy, which has the same alignment as `start`. */
    bool is_used; /* False for a page that has only been read ahead. */
    UT_hash_handle hh;
} page;

/* An allocation that the driver has described. */
typedef struct cuw_view_allocation {
    cuw_attributes attributes;
    struct cuw_view_allocation *next;
} known_allocation;

/* A view takes all its memory from slabs. */
typedef struct cuw_view_slab {
    struct cuw_view_slab *next;
    size_t capacity, used;
    _Alignas(page) char bytes[];
} slab;

static page *find_page(const cuw_device_view *view, uintptr_t start) {
    page *found;
    HASH_FIND(hh, view->pages, &start, sizeof start, found);
    return found;
}

/* Slabs are reused, because the page faults on fresh memory cost more than a copy from the device.
 * CUW_LOCK_ACCESS protects this list. */
static slab *spare_slabs;

/* Slabs are pinned, because a copy into pinned memory takes less than half the time. Pinning may
 * wait for the device, so it is done only while no other work can be running. Returns null if
 * memory has run out. */
static slab *create_slab(const cuw_device_view *view, size_t capacity) {
    size_t bytes = cuw_add(sizeof(slab), capacity);
    slab *created = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (created == MAP_FAILED)
        return NULL;
    if (view->is_alone)
        cuw_device->guard->share(view->context, created, bytes);
    created->capacity = capacity;
    return created;
}

/* Returns an empty slab with room for that many bytes, or null if memory has run out. */
static slab *take_slab(const cuw_device_view *view, size_t bytes) {
    cuw_lock(CUW_LOCK_ACCESS);
    slab *taken = spare_slabs && spare_slabs->capacity >= bytes ? spare_slabs : NULL;
    if (taken) {
        spare_slabs = taken->next;
        taken->used = 0;
    }
    cuw_unlock(CUW_LOCK_ACCESS);
    return taken ? taken : create_slab(view, cuw_max(bytes, SLAB_BYTES));
}

/* Returns memory with arbitrary contents, or null if memory has run out. */
static void *allocate(cuw_device_view *view, size_t bytes) {
    bytes = cuw_round_up(bytes, _Alignof(page));
    if (!view->slabs || view->slabs->capacity - view->slabs->used < bytes) {
        slab *added = take_slab(view, bytes);
        if (!added)
            return NULL;
        LL_PREPEND(view->slabs, added);
    }
    view->slabs->used += bytes;
    CUW_ASSERT(view->slabs->used <= view->slabs->capacity);
    return view->slabs->bytes + view->slabs->used - bytes;
}

/* Returns room for a copy of the range, aligned like `start`, or null if memory has run out. */
static char *allocate_copy(cuw_device_view *view, uintptr_t start, size_t bytes) {
    char *room = allocate(view, cuw_add(bytes, ALIGNMENT));
    return room ? room + (start - (uintptr_t)room) % ALIGNMENT : NULL;
}

/* Returns null if memory has run out. */
static page *add_page(cuw_device_view *view, page contents) {
    page *added = allocate(view, sizeof *added);
    if (!added)
        return NULL;
    *added = contents;
    HASH_ADD(hh, view->pages, start, sizeof added->start, added);
    return added->hh.tbl ? added : NULL;
}

static bool was_uploaded(cuw_uploaded uploaded, size_t offset) {
    return offset >= uploaded.from && offset < uploaded.to;
}

/* Marks the page's unwritten words in the shadow memory. A word is unwritten if it still holds the
 * fill and no upload has written it. Real data may match one word by chance, so a single match
 * counts only in a one-word block. The first two bytes of each run of matches count as written,
 * because they may be a small struct member that happens to equal the fill, followed by padding. */
static void mark_unwritten(const page *own, uintptr_t address) {
    enum { WORD = sizeof(uint32_t), SHORT_MEMBER = 2 };
    static const uint32_t fill = CUW_WORD_UNWRITTEN;
    cuw_block block;
    if (!cuw_blocks_containing(address, &block) || !(block.flags & CUW_HAS_FILL))
        return;
    cuw_uploaded uploaded = cuw_uploads_of(&block);
    uintptr_t from = cuw_round_up(cuw_max(own->start, block.base), WORD),
              to = cuw_round_down(cuw_min(own->start + own->bytes, block.base + block.bytes), WORD);
    if (from >= to || !wmemchr((const wchar_t *)(own->host + (from - own->start)), (wchar_t)fill,
                               (to - from) / WORD))
        return;
    size_t matches = 0;
    for (uintptr_t at = from, run = from; at <= to; at += WORD) {
        if (at < to && !memcmp(own->host + (at - own->start), &fill, WORD) &&
            !was_uploaded(uploaded, at - block.base))
            continue;
        if (at > run)
            cuw_shadow_set((uintptr_t)own->host + (run - own->start) + SHORT_MEMBER,
                           at - run - SHORT_MEMBER, true);
        matches += (at - run) / WORD;
        run = at + WORD;
    }
    if (matches == 1 && block.bytes >= (size_t)2 * WORD)
        cuw_shadow_set((uintptr_t)own->host, own->bytes, false);
}

/* Pinned pages may be protected by a watch, which a replay must not trigger. */
static bool copy_in(const cuw_device_view *view, char *host, uintptr_t start, size_t bytes,
                    cuw_space space) {
    if (space != CUW_SPACE_PINNED)
        return !cuw_device->guard->copy_now(view->context, host, (void *)start, bytes);
    if (cuw_reach(start, bytes, false) < bytes)
        return false;
    memcpy(host, (void *)start, bytes);
    return true;
}

static bool has_used(const cuw_device_view *view, uintptr_t start) {
    const page *found = find_page(view, start);
    return found && found->is_used;
}

/* Each copy from a device has a large fixed cost, and a warp that walks down a column of an array
 * touches one page after another. So a copy reads ahead by as many pages as the replay has used
 * directly before the wanted one. */
static size_t pages_to_copy(const cuw_device_view *view, uintptr_t aligned) {
    size_t count = 1;
    while (count < MOST_PAGES_IN_A_COPY && has_used(view, aligned - count * PAGE_BYTES) &&
           !find_page(view, aligned + count * PAGE_BYTES))
        count++;
    return count;
}

/* Copies the page that begins at `start`, and perhaps some following pages. Returns the first page,
 * or null on failure. */
static page *copy_pages(cuw_device_view *view, uintptr_t start, const cuw_attributes *allocation) {
    uintptr_t aligned = cuw_round_down(start, PAGE_BYTES);
    size_t count = allocation->space == CUW_SPACE_DEVICE ? pages_to_copy(view, aligned) : 1;
    uintptr_t end = cuw_min(aligned + count * PAGE_BYTES, allocation->base + allocation->bytes);
    char *host = allocate_copy(view, start, end - start);
    if (!host || !copy_in(view, host, start, end - start, allocation->space))
        return NULL;
    for (uintptr_t at = start, next = aligned + PAGE_BYTES; at < end; at = next, next += PAGE_BYTES)
        add_page(view, (page){at, cuw_min(next, end) - at, host + (at - start)});
    return find_page(view, start);
}

static page *fetch(cuw_device_view *view, uintptr_t address, const cuw_attributes *allocation) {
    uintptr_t start = cuw_max(cuw_round_down(address, PAGE_BYTES), allocation->base);
    page *own = find_page(view, start);
    if (own && own->is_used)
        return own;
    if (!view->pages_left || address - allocation->base >= allocation->bytes ||
        (!own && !(own = copy_pages(view, start, allocation))))
        return NULL;
    view->pages_left--;
    own->is_used = true;
    if (view->watches & CUW_FOLLOWS_UNDEFINED) {
        mark_unwritten(own, address);
        cuw_results_recall(own->start, own->host, own->bytes);
    }
    return own;
}

/* Returns whether the access may read a synchronisation flag. The flag's value depends on the host
 * or on other kernels, and so does the data that it guards. Pages that are fetched at different
 * times could show the two in an inconsistent state. */
static bool may_read_a_signal(const cuw_device_view *view, const cuw_check_site *site,
                              cuw_space space) {
    return site->strength && site->gives_a_value && (!view->is_alone || space != CUW_SPACE_DEVICE);
}

/* Finds the allocation that contains the address. Driver queries are slow, so answers are
 * cached. */
static bool find_allocation(cuw_device_view *view, uintptr_t address, cuw_attributes *allocation) {
    known_allocation *known;
    LL_FOREACH (view->allocations, known)
        if (address - known->attributes.base < known->attributes.bytes) {
            *allocation = known->attributes;
            return true;
        }
    if (cuw_device->query(address, allocation) || !allocation->base)
        return false;
    if ((known = allocate(view, sizeof *known))) {
        known->attributes = *allocation;
        LL_PREPEND(view->allocations, known);
    }
    return true;
}

static bool open_window(cuw_memory_view *self, const cuw_thread_access *access,
                        cuw_window *window) {
    cuw_device_view *view = (cuw_device_view *)self;
    cuw_attributes allocation = {0};
    const page *own = NULL;
    if (access->address >= ADDED_START)
        own = find_page(view, cuw_round_down(access->address, ADDED_STRIDE));
    else if (!find_allocation(view, access->address, &allocation))
        return false;
    else if (may_read_a_signal(view, access->place.site, allocation.space))
        view->has_refused_a_flag = true;
    else
        own = fetch(view, access->address, &allocation);
    if (!own || access->address - own->start + access->bytes > own->bytes)
        return false;
    /* The pointer that an address comes from may also be one past the end of its allocation. */
    *window = (cuw_window){own->start, own->bytes, allocation.base ? allocation.base : own->start,
                           (allocation.base ? allocation.bytes : own->bytes) + 1,
                           (uintptr_t)own->host - own->start};
    return true;
}

cuw_device_view cuw_view_open(bool is_alone, unsigned watches) {
    return (cuw_device_view){{open_window},
                             cuw_device->context(),
                             is_alone,
                             watches,
                             .pages_left = MOST_PAGES * cuw_options.replay};
}

uintptr_t cuw_view_add(cuw_device_view *view, size_t bytes, void **host) {
    uintptr_t start = ADDED_START + HASH_COUNT(view->pages) * ADDED_STRIDE;
    char *room = allocate_copy(view, start, bytes);
    *host =
        room && add_page(view, (page){start, bytes, room, true}) ? memset(room, 0, bytes) : NULL;
    return *host ? start : 0;
}

void cuw_view_close(cuw_device_view *view) {
    for (page *at = view->pages; at && view->watches & CUW_HAS_SHADOW; at = at->hh.next)
        if (at->is_used) {
            cuw_results_remember(at->start, at->host, at->bytes);
            cuw_shadow_set((uintptr_t)at->host, at->bytes, false);
        }
    HASH_CLEAR(hh, view->pages);
    cuw_lock(CUW_LOCK_ACCESS);
    LL_CONCAT(view->slabs, spare_slabs);
    spare_slabs = view->slabs;
    cuw_unlock(CUW_LOCK_ACCESS);
}
