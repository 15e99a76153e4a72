#include "ops/replay/view.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "base/reach.h"
#include "checkers/uninit/results.h"
#include "checkers/uninit/uploads.h"
#include "device/guard.h"
#include "device/jobs.h"
#include "ptx/execute/shadow.h"
#include "registry/blocks.h"
#include <wchar.h>

enum { PAGE_BYTES = 32 << 10, MOST_PAGES = 320, ALIGNMENT = 64 };

/* cuw_view_add takes addresses from this range, which lies above all real memory and below the
 * executor's windows. */
#define ADDED_START ((uintptr_t)1 << 51)
#define ADDED_STRIDE ((uintptr_t)1 << 32)

/* The part of one allocation that lies in one aligned page; or else one added range. */
typedef struct cuw_view_page {
    uintptr_t start;
    size_t bytes;
    char *host; /* It has the same alignment as `start`. */
    struct cuw_view_page *next_spare;
    UT_hash_handle hh;
    char storage[];
} page;

static page *find_page(const cuw_device_view *view, uintptr_t start) {
    page *found;
    HASH_FIND(hh, view->pages, &start, sizeof start, found);
    return found;
}

/* Fresh memory costs more in page faults than a fetch does, so pages are used again. The list is
 * under CUW_LOCK_ACCESS. */
static page *spare_pages;

/* Returns a page with arbitrary contents, or null if memory has run out. */
static page *create_page(uintptr_t start, size_t bytes) {
    cuw_lock(CUW_LOCK_ACCESS);
    page *made = bytes <= PAGE_BYTES ? spare_pages : NULL;
    if (made)
        spare_pages = made->next_spare;
    cuw_unlock(CUW_LOCK_ACCESS);
    made = made ? made : cuw_heap_alloc(sizeof *made + cuw_max(bytes, PAGE_BYTES) + ALIGNMENT);
    if (made)
        *made =
            (page){start, bytes, made->storage + (start - (uintptr_t)made->storage) % ALIGNMENT};
    return made;
}

static void spare_page(page *used) {
    cuw_lock(CUW_LOCK_ACCESS);
    LL_PREPEND2(spare_pages, used, next_spare);
    cuw_unlock(CUW_LOCK_ACCESS);
}

/* Takes the page over. Returns null if that is null, or if memory has run out. */
static page *keep_page(cuw_device_view *view, page *added) {
    if (added)
        HASH_ADD(hh, view->pages, start, sizeof added->start, added);
    if (added && added->hh.tbl)
        return added;
    cuw_heap_free(added);
    return NULL;
}

static bool was_uploaded(cuw_uploaded uploaded, size_t offset) {
    return offset >= uploaded.from && offset < uploaded.to;
}

/* A word is unwritten if it still holds the fill and no upload has written it. Data may match one
 * word by chance, so a single match counts only in a block of that one word. The first two bytes of
 * each run of matches count as written, because they may be a small member of a struct that happens
 * to equal the fill, followed by padding. */
static void mark_unwritten(const page *own, uintptr_t address) {
    enum { WORD = sizeof(uint32_t), SHORT_MEMBER = 2 };
    static const uint32_t fill = CUW_WORD_UNWRITTEN;
    cuw_block block;
    if (!cuw_blocks_holding(address, &block) || !(block.flags & CUW_HAS_FILL))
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

/* Pinned pages may be protected by a watch, which a replay must not set off. */
static bool copy_in(const cuw_device_view *view, page *into, cuw_space space) {
    if (space != CUW_SPACE_PINNED)
        return !cuw_device->guard->copy_now(view->context, into->host, (void *)into->start,
                                            into->bytes);
    if (cuw_reach(into->start, into->bytes, false) < into->bytes)
        return false;
    memcpy(into->host, (void *)into->start, into->bytes);
    return true;
}

static page *fetch(cuw_device_view *view, uintptr_t address, const cuw_attributes *allocation) {
    uintptr_t aligned = cuw_round_down(address, PAGE_BYTES),
              start = cuw_max(aligned, allocation->base),
              end = cuw_min(aligned + PAGE_BYTES, allocation->base + allocation->bytes);
    page *own = find_page(view, start);
    if (own || !view->pages_left || address - start >= end - start)
        return own;
    view->pages_left--;
    own = create_page(start, end - start);
    if (own && !copy_in(view, own, allocation->space)) {
        cuw_heap_free(own);
        return NULL;
    }
    if (keep_page(view, own) == NULL)
        return NULL;
    if (view->follows_undefined) {
        mark_unwritten(own, address);
        cuw_results_recall(own->start, own->host, own->bytes);
    }
    return own;
}

/* What a thread reads from a flag depends on the host or on other kernels, and so does the data
 * that the flag guards. Pages that are fetched at different times need not agree about the two. */
static bool may_read_a_signal(const cuw_device_view *view, const cuw_check_site *site,
                              cuw_space space) {
    return site->strength && site->gives_a_value && (!view->is_alone || space != CUW_SPACE_DEVICE);
}

static bool open_window(cuw_memory_view *self, const cuw_thread_access *access,
                        cuw_window *window) {
    cuw_device_view *view = (cuw_device_view *)self;
    cuw_attributes allocation = {0};
    const page *own = NULL;
    if (access->address >= ADDED_START)
        own = find_page(view, cuw_round_down(access->address, ADDED_STRIDE));
    else if (cuw_device->query(access->address, &allocation) || !allocation.base)
        return false;
    else if (may_read_a_signal(view, access->place.site, allocation.space))
        view->has_refused_a_flag = true;
    else
        own = fetch(view, access->address, &allocation);
    if (!own || access->address - own->start + access->bytes > own->bytes)
        return false;
    *window = (cuw_window){own->start, own->bytes, allocation.base ? allocation.base : own->start,
                           (allocation.base ? allocation.bytes : own->bytes) + 1,
                           (uintptr_t)own->host - own->start};
    return true;
}

cuw_device_view cuw_view_open(bool is_alone, bool follows_undefined) {
    return (cuw_device_view){{open_window},
                             cuw_device->context(),
                             is_alone,
                             follows_undefined,
                             .pages_left = MOST_PAGES * cuw_options.replay};
}

uintptr_t cuw_view_add(cuw_device_view *view, size_t bytes, void **host) {
    const page *added =
        keep_page(view, create_page(ADDED_START + HASH_COUNT(view->pages) * ADDED_STRIDE, bytes));
    *host = added ? memset(added->host, 0, bytes) : NULL;
    return added ? added->start : 0;
}

void cuw_view_close(cuw_device_view *view) {
    for (page *at = view->pages; at && view->follows_undefined; at = at->hh.next) {
        cuw_results_remember(at->start, at->host, at->bytes);
        cuw_shadow_set((uintptr_t)at->host, at->bytes, false);
    }
    CUW_HASH_FREE(view->pages, spare_page);
}
