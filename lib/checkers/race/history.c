/* Finds races between streams from the history of each allocation's unfinished accesses.
 *
 * Each root allocation has a list of the accesses that the host has not waited for: copies, fills,
 * MPI requests, stream-ordered allocations, and kernels that were given a pointer into it. A new
 * access is compared with each entry. If the vector clocks do not order the two, their bytes
 * overlap and one of them writes, they race. The same pass drops the entries that have ended, and
 * those that the new access repeats in the same stream.
 *
 * On a GPU we do not know which bytes a kernel uses. A kernel therefore conflicts only with an
 * access to the whole allocation, and only as a likely race. All lists are bounded: the oldest
 * entries are forgotten first, and that is counted. */
#include "checkers/race/history.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "core/kernels/argument_uses.h"
#include "report/summary.h"
#include "sync/clocks.h"

typedef struct {
    cuw_access access;
    bool in_pool;
    bool whole; /* The access covers its whole block, and the program allocated that block. */
} entry;

/* A launch that was given a pointer to the block. These are kept apart from the entries, because a
 * launch's entry is replaced by the next launch in its stream, which may only read. */
typedef struct {
    const char *symbol;
    const cuw_stack *stack;
    cuw_epoch epoch;
    uintptr_t base;
    uint16_t parameter, offset;
} given_launch;

enum { RECENT_LAUNCHES = 16 };

typedef struct {
    uint64_t root;
    UT_hash_handle hh;
    int count, capacity;
    entry *entries; /* Oldest first. */
    unsigned given_count;
    given_launch given_launches[RECENT_LAUNCHES]; /* A ring buffer of the latest launches. */
} history;

static history *histories; /* A hash table by root block, oldest first. */

static bool is_whole(const cuw_block *block, const cuw_region *region) {
    size_t padding =
        block->row_bytes ? cuw_round_up(block->row_bytes, CUW_PITCH_UNIT) - block->row_bytes : 0;
    bool solid =
        region->rows == 1 || region->width >= (block->row_bytes ? block->row_bytes : region->pitch);
    return region->start == block->base && solid &&
           cuw_region_span(region) + padding >= block->bytes && block->allocated_at &&
           block->allocated_at->origin == CUW_MODULE_PROGRAM;
}

/* Judges a kernel against another access. We do not know here which parts of the block the kernel
 * uses, and working on different parts of one block is normal pipelining. On the CPU, work.c
 * compares the kernel's exact footprint instead. */
static cuw_conflict judge_kernel(const entry *kernel, const entry *other) {
    if (cuw_mode()->sees_every_access || other->access.does == CUW_PASSED_TO_KERNEL ||
        !other->whole || (other->in_pool && !kernel->in_pool))
        return CUW_HARMLESS;
    return other->access.does == CUW_WRITES         ? CUW_LIKELY_RACE
           : cuw_access_is_request(&kernel->access) ? CUW_HARMLESS
                                                    : CUW_RACE_IF_IT_STORES;
}

static cuw_conflict judge(const entry *first, const entry *second) {
    const cuw_access *earlier = &first->access, *later = &second->access;
    /* MPI asks CUDA to end the uploads of its buffers before their calls return. */
    if ((earlier->does == CUW_ALLOCATES && !later->stream) ||
        (earlier->is_staged && cuw_access_is_request(later)) ||
        cuw_access_serves_request(earlier, later) ||
        !cuw_regions_overlap(&earlier->region, &later->region))
        return CUW_HARMLESS;
    if (earlier->does == CUW_ALLOCATES || later->does == CUW_FREES)
        return earlier->doubtful || later->doubtful ? CUW_LIKELY_RACE : CUW_CERTAIN_RACE;
    if (earlier->does == CUW_PASSED_TO_KERNEL)
        return judge_kernel(first, second);
    if (later->does == CUW_PASSED_TO_KERNEL)
        return judge_kernel(second, first);
    return earlier->does == CUW_WRITES || later->does == CUW_WRITES ? CUW_CERTAIN_RACE
                                                                    : CUW_HARMLESS;
}

static bool is_ordered(const cuw_access *earlier, const cuw_access *later) {
    if (!later->stream)
        return cuw_clocks_done(earlier->epoch, false);
    /* Work that another thread enqueued while this call was blocked is not earlier at all. */
    return earlier->epoch.tick >= later->epoch.tick ||
           cuw_clocks_ordered(earlier->epoch, later->epoch);
}

static bool replaces(const cuw_access *later, const cuw_access *earlier) {
    return earlier->epoch.slot == later->epoch.slot && earlier->does == later->does &&
           earlier->doubtful >= later->doubtful &&

           !memcmp(&earlier->region, &later->region, sizeof later->region);
}

/* Tells whether the kernel among the two accesses is known to store through its pointer. If the
 * kernel is `earlier`, its entry represents the launches before it in its stream too, and *earlier
 * is changed to the latest of them that stores. */
static bool find_store(const history *past, cuw_access *earlier, const cuw_access *later) {
    if (later->does == CUW_PASSED_TO_KERNEL)
        return cuw_argument_uses_of(later->what, later->parameter, later->offset) &
               CUW_SEEN_WRITTEN;
    for (unsigned age = 1; age <= cuw_min(past->given_count, RECENT_LAUNCHES); age++) {
        const given_launch *at = &past->given_launches[(past->given_count - age) % RECENT_LAUNCHES];
        cuw_access launch = *earlier;
        launch.what = at->symbol, launch.stack = at->stack, launch.epoch = at->epoch;
        if (at->epoch.slot == earlier->epoch.slot && at->base == earlier->region.start &&
            !is_ordered(&launch, later) &&
            cuw_argument_uses_of(at->symbol, at->parameter, at->offset) & CUW_SEEN_WRITTEN) {
            *earlier = launch;
            return true;
        }
    }
    return false;
}

/* Finds the most serious conflict with the new access, and of those the latest. Also drops the
 * entries that have ended or that the new access replaces. */
static cuw_conflict find_conflict_and_prune(history *past, const entry *fresh,
                                            cuw_access *earlier) {
    cuw_conflict worst = CUW_HARMLESS;
    entry *kept = past->entries;
    for (const entry *at = past->entries; at < past->entries + past->count; at++) {
        cuw_conflict found =
            is_ordered(&at->access, &fresh->access) ? CUW_HARMLESS : judge(at, fresh);
        if (found && cuw_max(found, CUW_LIKELY_RACE) >= worst) {
            cuw_access other = at->access;
            if (found != CUW_RACE_IF_IT_STORES || find_store(past, &other, &fresh->access)) {
                worst = (cuw_conflict)cuw_max(found, CUW_LIKELY_RACE);
                *earlier = other;
            }
        }
        if (!cuw_clocks_done(at->access.epoch, false) && !replaces(&fresh->access, &at->access) &&
            kept++ != at)
            kept[-1] = *at;
    }
    past->count = (int)(kept - past->entries);
    return worst;
}

static void destroy(history *past) {
    cuw_heap_free(past->entries);
    cuw_heap_free(past);
}

static void drop(history *past) {
    HASH_DELETE(hh, histories, past);
    destroy(past);
}

static bool has_ended(const history *past) {
    for (int i = 0; i < past->count; i++)
        if (!cuw_clocks_done(past->entries[i].access.epoch, false))
            return false;
    return true;
}

/* Adds an empty history. It reuses the oldest history if all its accesses have ended, so that the
 * table stays small enough for the CPU's cache. */
static history *add_history(uint64_t root) {
    enum { KEPT_FOR_REUSE = 256 };
    if (HASH_COUNT(histories) > KEPT_FOR_REUSE && has_ended(histories))
        drop(histories);
    history *past = histories;
    bool ended = past && has_ended(past);
    if (ended || HASH_COUNT(histories) >= CUW_BLOCKS_IN_USE) {
        if (!ended)
            cuw_count(CUW_COUNT_FORGOTTEN);
        HASH_DELETE(hh, histories, past);
        past->count = 0;
        past->given_count = 0;
    } else if (!(past = cuw_heap_alloc(sizeof *past))) {
        return NULL;
    }
    past->root = root;
    HASH_ADD(hh, histories, root, sizeof root, past);
    if (past->hh.tbl)
        return past;
    destroy(past);
    return NULL;
}

static void remember(history *past, const entry *fresh, int most) {
    CUW_ASSERT(past->count <= past->capacity);
    const cuw_access *access = &fresh->access;
    if (access->does == CUW_PASSED_TO_KERNEL)
        past->given_launches[past->given_count++ % RECENT_LAUNCHES] =
            (given_launch){access->what,         access->stack,     access->epoch,
                           access->region.start, access->parameter, access->offset};
    int wanted = past->count == past->capacity && past->capacity < most
                     ? 2 * past->capacity + 2 * !past->capacity
                     : 0;
    entry *larger = wanted ? cuw_heap_alloc((size_t)wanted * sizeof *larger) : NULL;
    if (larger) {
        for (int i = 0; i < past->count; i++)
            larger[i] = past->entries[i];
        cuw_heap_free(past->entries);
        past->entries = larger;
        past->capacity = wanted;
    }
    if (past->count == past->capacity)
        cuw_count(CUW_COUNT_FORGOTTEN);
    if (past->capacity && past->count == past->capacity)
        memmove(past->entries, past->entries + 1, (size_t)--past->count * sizeof *fresh);
    if (past->capacity)
        past->entries[past->count++] = *fresh;
}

cuw_conflict cuw_history_add(const cuw_block *block, const cuw_access *access,
                             cuw_access *earlier) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    entry fresh = {*access, block->root != 0, is_whole(block, &access->region)};
    uint64_t root = cuw_block_root(block);
    history *past;
    HASH_FIND(hh, histories, &root, sizeof root, past);
    cuw_conflict found = past ? find_conflict_and_prune(past, &fresh, earlier) : CUW_HARMLESS;
    CUW_ASSERT(found != CUW_RACE_IF_IT_STORES);
    if (access->does == CUW_FREES && past)
        drop(past);
    else if (access->does != CUW_FREES && !cuw_clocks_opaque(access->epoch) &&
             (past || (past = add_history(root))))
        remember(past, &fresh, block->root ? CUW_USES_PER_ARENA : CUW_USES_PER_BLOCK);
    return found;
}

const cuw_access *cuw_history_request(const cuw_block *block) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    uint64_t root = cuw_block_root(block);
    cuw_region whole = cuw_region_linear(block->base, block->bytes);
    history *past;
    HASH_FIND(hh, histories, &root, sizeof root, past);
    for (int i = 0; past && i < past->count; i++) {
        const cuw_access *access = &past->entries[i].access;
        if (cuw_access_is_request(access) && !cuw_clocks_done(access->epoch, false) &&
            cuw_regions_overlap(&access->region, &whole))
            return access;
    }
    return NULL;
}
