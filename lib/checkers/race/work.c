/* Finds races between kernels whose footprints are known and the work of other streams.
 *
 * Each launch, copy and fill is kept in a list, with a copy of its vector clock. A kernel's
 * footprint is complete only when the kernel has ended; its work then becomes "known", and is
 * compared with all other known work that the clocks do not order with it. Overlapping bytes that
 * one side writes are a race, unless the two may have synchronised through a flag in memory. Work
 * is dropped when the host has waited for it or later work covers it, provided that no running
 * kernel still has to be compared with it. */
#include "checkers/race/work.h"
#include "base/heap.h"
#include "base/locks.h"
#include "checkers/race/history.h"
#include "core/late.h"
#include "device/sim/listener.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "sync/clocks.h"

/* Beyond these limits, the oldest work is forgotten. */
enum { MOST_WORK = 1024, MOST_EXTENTS = 1 << 20 };

typedef struct work {
    struct work *prev, *next;
    cuw_access access;
    cuw_footprint *footprint;
    size_t extents; /* This work's share of `extent_count`. */
    bool is_known;  /* It has been compared with all other known work. */
    uint64_t newest_block;
    int slots;
    uint64_t follows[]; /* The work's vector clock, with a tick for each slot. */
} work;

/* The list of work, oldest first. CUW_LOCK_ACCESS protects it and the counts. */
static work *all;
static size_t work_count, extent_count, unknown_count, footprint_count;

/* Tells whether `later` is ordered after `earlier`, or is that same work. */
static bool happens_after(const work *later, const work *earlier) {
    cuw_epoch epoch = earlier->access.epoch;
    return epoch.slot < later->slots && later->follows[epoch.slot] >= epoch.tick;
}

static bool are_unordered(const work *a, const work *b) {
    return (a->footprint || b->footprint) && !cuw_access_serves_request(&a->access, &b->access) &&
           !(a->access.epoch.tick < b->access.epoch.tick ? happens_after(b, a)
                                                         : happens_after(a, b));
}

/* One side of a conflict. */
typedef struct {
    const work *by;
    unsigned class;
    const cuw_extent *extent; /* Null if the work has a region instead of a footprint. */
} side;

static bool next_overlap(side a, side b, size_t places[2], cuw_overlap *found) {
    return cuw_extents_next_overlap(&a.by->footprint->classes[a.class],
                                    &b.by->footprint->classes[b.class], places, found);
}

/* Tells whether `from` has a fence and a strong write that `to` accesses strongly too. Kernels that
 * run concurrently can order their accesses through such a flag. */
static bool may_signal(const work *from, const work *to) {
    side flags = {from, CUW_CLASS_STRONG | CUW_CLASS_WRITES};
    return from->footprint->has_fence &&
           (next_overlap(flags, (side){to, CUW_CLASS_STRONG}, (size_t[2]){0}, &(cuw_overlap){0}) ||
            next_overlap(flags, (side){to, flags.class}, (size_t[2]){0}, &(cuw_overlap){0}));
}

static bool has_ended_kernel(const work *own) {
    return own->footprint && own->footprint->has_ended;
}

/* Tells whether `first` precedes a kernel that sets a flag, and `second` follows a kernel that
 * reads that flag and has a fence. */
static bool is_ordered_by_other_kernels(const work *first, const work *second) {
    for (const work *taker = all; taker; taker = taker->next) {
        if (!has_ended_kernel(taker) || !taker->footprint->has_fence ||
            !happens_after(second, taker))
            continue;
        for (const work *raiser = all; raiser; raiser = raiser->next)
            if (has_ended_kernel(raiser) && happens_after(raiser, first) &&
                are_unordered(raiser, taker) && may_signal(raiser, taker))
                return true;
    }
    return false;
}

/* Finds the block that the work used. A block with a serial above `newest` was allocated later, and
 * has only reused the address. If it lies in a pool, the arena is still the same memory. */
static bool find_block(uintptr_t address, uint64_t newest, cuw_block *block) {
    bool found = cuw_blocks_innermost(address, block);
    while (found && block->serial > newest)
        found = cuw_blocks_parent(block, block);
    return found;
}

static bool report(side first, side second, uintptr_t address, size_t bytes) {
    if (is_ordered_by_other_kernels(first.by, second.by) ||
        is_ordered_by_other_kernels(second.by, first.by)) {
        cuw_count(CUW_COUNT_UNSEEN_ORDER);
        return true;
    }
    cuw_late_report *late = cuw_late_create();
    if (!late)
        return true;
    bool is_swapped = first.by->access.epoch.tick > second.by->access.epoch.tick;
    const char *variable = NULL;
    for (int i = 0; i < 2; i++) {
        side own = i == is_swapped ? first : second;
        if (own.extent)
            own.by->footprint->describe(own.by->footprint, own.extent->site, &late->threads[i]);
        late->accesses[i] = own.by->access;
        late->accesses[i].does = own.class & CUW_CLASS_WRITES ? CUW_WRITES : CUW_READS;
        late->accesses[i].frames = late->threads[i].frames;
        variable = variable ? variable : late->threads[i].symbol;
    }
    bool is_real =
        variable ||
        find_block(address, cuw_min(first.by->newest_block, second.by->newest_block), &late->block);
    late->report = (cuw_report){
        CUW_CAUSE_RACE,     .detail = variable, .block = variable ? NULL : &late->block,
        .address = address, .size = bytes,      .race = {&late->accesses[0], &late->accesses[1]}};
    late->report.race.is_in_branch = cuw_sim_is_graph_branch(first.by->access.stream) ||
                                     cuw_sim_is_graph_branch(second.by->access.stream);
    if (is_real)
        cuw_late_add(late);
    else
        cuw_heap_free(late);
    return is_real;
}

static bool races_with_region(const work *launch, unsigned class, const work *copy) {
    unsigned theirs = copy->access.does == CUW_WRITES ? CUW_CLASS_WRITES : 0;
    cuw_overlap at;
    return cuw_classes_conflict(class, theirs) &&
           cuw_extents_find(&launch->footprint->classes[class], &copy->access.region, &at) &&
           report((side){launch, class, *at.extents}, (side){copy, theirs}, at.start, at.bytes);
}

static bool races_with_launch(side a, side b) {
    cuw_overlap at;
    for (size_t places[2] = {0};
         cuw_classes_conflict(a.class, b.class) && next_overlap(a, b, places, &at);) {
        a.extent = at.extents[0], b.extent = at.extents[1];
        if (!(a.extent->precedes_swap && b.extent->swaps) &&
            !(b.extent->precedes_swap && a.extent->swaps) && report(a, b, at.start, at.bytes))
            return true;
    }
    return false;
}

static bool is_usable(const work *own) {
    return !own->footprint || !own->footprint->signals_host;
}

static bool polls(const cuw_footprint *launch, const cuw_region *region) {
    cuw_overlap at;
    return cuw_extents_find(&launch->classes[CUW_CLASS_STRONG], region, &at) ||
           (cuw_extents_find(&launch->classes[CUW_CLASS_STRONG | CUW_CLASS_WRITES], region, &at) &&
            at.extents[0]->is_poll);
}

/* Marks a kernel that seems to synchronise with a copy. It may poll a flag that the copy sets, or
 * set a flag after a fence for the copy to poll. */
static void note_signal(const work *launch, const work *copy) {
    cuw_footprint *footprint = launch->footprint;
    const cuw_region *region = &copy->access.region;
    if (is_usable(launch) &&
        (copy->access.does == CUW_WRITES
             ? polls(footprint, region)
             : footprint->has_fence &&
                   cuw_extents_find(&footprint->classes[CUW_CLASS_STRONG | CUW_CLASS_WRITES],
                                    region, &(cuw_overlap){0})))
        footprint->signals_host = true;
}

/* Compares two unordered pieces of work, and makes at most one finding. */
static void compare(const work *a, const work *b) {
    if (!is_usable(a) || !is_usable(b))
        return;
    if (a->footprint && b->footprint && (may_signal(a, b) || may_signal(b, a))) {
        cuw_count(CUW_COUNT_UNSEEN_ORDER);
        return;
    }
    for (unsigned first = CUW_CLASSES; first--;) {
        if (!a->footprint || !b->footprint) {
            if (races_with_region(a->footprint ? a : b, first, a->footprint ? b : a))
                return;
            continue;
        }
        for (unsigned second = CUW_CLASSES; second--;)
            if (races_with_launch((side){a, first}, (side){b, second}))
                return;
    }
}

static bool is_done(const work *own, bool certain) {
    cuw_lock(CUW_LOCK_ORDER);
    bool done = cuw_clocks_done(own->access.epoch, certain);
    cuw_unlock(CUW_LOCK_ORDER);
    return done;
}

static void drop(work *own) {
    CUW_ASSERT(work_count && extent_count >= own->extents);
    DL_DELETE(all, own);
    work_count--;
    extent_count -= own->extents;
    unknown_count -= !own->is_known;
    footprint_count -= own->footprint != NULL;
    if (own->footprint)
        own->footprint->release(own->footprint);
    cuw_heap_free(own);
}

static bool has_pending_comparison(const work *own) {
    for (const work *other = unknown_count ? all : NULL; other; other = other->next)
        if (!other->is_known && are_unordered(own, other))
            return true;
    return false;
}

/* Tells whether any future work that races with `earlier` would also race with `later`. */
static bool replaces(const work *later, const work *earlier) {
    if (later->access.epoch.slot != earlier->access.epoch.slot ||
        later->access.epoch.tick <= earlier->access.epoch.tick ||
        later->access.what != earlier->access.what)
        return false;
    if (!later->footprint || !earlier->footprint)
        return later->access.does == earlier->access.does &&
               !memcmp(&later->access.region, &earlier->access.region, sizeof(cuw_region));
    bool is_covered = !later->footprint->signals_host &&
                      later->footprint->has_fence <= earlier->footprint->has_fence;
    for (int i = 0; is_covered && i < CUW_CLASSES; i++)
        is_covered =
            cuw_extents_cover(&later->footprint->classes[i], &earlier->footprint->classes[i]);
    return is_covered;
}

static void make_known(work *own) {
    CUW_ASSERT(!own->is_known && unknown_count);
    own->is_known = true;
    unknown_count--;
    for (int i = 0; own->footprint && i < CUW_CLASSES; i++)
        own->extents += own->footprint->classes[i].count;
    extent_count += own->extents;
    for (const work *other = all; other; other = other->next)
        if (other->is_known && !own->footprint != !other->footprint && are_unordered(own, other))
            note_signal(own->footprint ? own : other, own->footprint ? other : own);
    for (work *other = all, *next; other; other = next) {
        next = other->next;
        if (other == own || !other->is_known)
            continue;
        if (are_unordered(own, other))
            compare(other, own);
        else if (replaces(own, other) && !has_pending_comparison(other))
            drop(other);
    }
}

void cuw_work_compare_ended(void) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ACCESS);
    for (work *own = unknown_count ? all : NULL; own; own = own->next)
        if (!own->is_known && (!own->footprint || own->footprint->has_ended))
            make_known(own);
    while (
        all && all->next &&
        (work_count > MOST_WORK || (extent_count > MOST_EXTENTS && !has_pending_comparison(all)))) {
        /* With only one stream nothing can race, so nothing is lost. */
        if (all->prev->slots > 1 && (!all->is_known || !is_done(all, false)))
            cuw_count(CUW_COUNT_FORGOTTEN);
        drop(all);
    }
}

/* Copies the access and its vector clock. Returns null if memory has run out, or if the work waits
 * for something that we cannot see and so may follow anything. */
static work *describe_work(const cuw_access *access) {
    cuw_clock clock;
    cuw_lock(CUW_LOCK_ORDER);
    cuw_clocks_read_assumed(access->epoch, &clock);
    cuw_unlock(CUW_LOCK_ORDER);
    size_t bytes = (size_t)clock.slots * sizeof *clock.ticks;
    work *own = clock.opaque ? NULL : cuw_heap_alloc(sizeof *own + bytes);
    if (own) {
        *own = (work){.access = *access, .newest_block = cuw_blocks_serial(), clock.slots};
        memcpy(own->follows, clock.ticks, bytes);
    }
    return own;
}

/* Drops a recent entry that `later` replaces. Regions are compared only with kernels, so while the
 * list has no kernel, a loop of copies or library calls need not go through all of it each time. */
static void drop_recent_equal(const work *later) {
    enum { RECENT = 16 };
    work *other = all;
    for (size_t age = 0; age < cuw_min(work_count, RECENT); age++) {
        other = other->prev;
        if (replaces(later, other)) {
            drop(other);
            return;
        }
    }
}

__attribute__((noinline)) void cuw_work_add(const cuw_access *access, cuw_footprint *footprint) {
    cuw_lock(CUW_LOCK_ACCESS);
    work *own = describe_work(access);
    if (own) {
        own->footprint = footprint;
        own->is_known = !footprint && !footprint_count;
        if (own->is_known)
            drop_recent_equal(own);
        DL_APPEND(all, own);
        work_count++;
        unknown_count += !own->is_known;
        footprint_count += footprint != NULL;
        cuw_work_compare_ended();
    } else if (footprint) {
        footprint->release(footprint);
    }
    cuw_unlock(CUW_LOCK_ACCESS);
}

void cuw_work_settle(void) {
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_work_compare_ended();
    for (work *own = all, *next; own; own = next) {
        next = own->next;
        if (own->is_known && is_done(own, false) && !has_pending_comparison(own))
            drop(own);
    }
    cuw_unlock(CUW_LOCK_ACCESS);
}

void cuw_work_forget(void) {
    all = NULL;
    work_count = extent_count = unknown_count = footprint_count = 0;
}
