/* The race checker for the threads of one launch. It receives the executor's events.
 *
 * Barriers and fences update the block's happens-before state (order.h). Each access is stamped
 * with its block, time, thread and site (sites.h), and is compared with the stamps in the shadow
 * memory (../cells/cells.h). An earlier access that may conflict and does not happen before it goes
 * to conflicts.h, which rules out synchronisation idioms and reports the rest. Strong accesses also
 * acquire and release vector clocks. When the launch ends, the shadow of global memory is condensed
 * into a footprint, which ../work.c compares with the work of other streams.
 *
 * If memory or another resource runs out, order may be missing. The launch is then marked as lost,
 * and its remaining accesses are not checked. */
#include "checkers/race/kernel/tracer.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/threads/inner_locks.h"
#include "checkers/race/cells/cells.h"
#include "checkers/race/kernel/async_copies.h"
#include "checkers/race/kernel/conflicts.h"
#include "checkers/race/kernel/targets.h"
#include "checkers/race/work.h"
#include "report/summary.h"

typedef struct {
    cuw_tracer tracer; /* Must be first, because callbacks cast its address to this struct. */
    cuw_footprint footprint;
    int users; /* References by the kernel and by the footprint's owner, under CUW_LOCK_ACCESS. */
    cuw_traced_launch launch;
    cuw_cells *global;          /* Created with the first block, before a second worker starts. */
    cuw_launch_targets targets; /* Found at the first plain read, under launch.lock. */
    _Atomic bool has_targets;
    cuw_flag *flags; /* Only the worker whose turn it is may use these. */
    _Atomic bool has_fence, has_system_fence, writes_on_host, is_lost;
    /* A write of data was checked against vector clocks, not only barriers. */
    _Atomic bool has_clocks;
} launch_trace;

enum { CACHED_SITES = 512 };

struct cuw_block_trace {
    struct cuw_block_trace *next; /* The link in `spare_blocks`. */
    launch_trace *whole;
    cuw_cells *shared;
    cuw_cells_room rooms[2]; /* For global memory, and for shared memory. */
    size_t shared_bytes;
    cuw_async_copies *copies; /* Null until the block starts an asynchronous copy. */
    uint64_t use; /* Incremented on each reuse of this struct, which invalidates `sites`. */
    struct cached_site {
        const cuw_check_site *site;
        uint64_t path, use;
        const cuw_traced_site *traced;
    } sites[CACHED_SITES];
    cuw_block_order order;
};

/* Block traces are kept for reuse, since zeroing a new one would dominate a small launch's time. */
enum { MOST_SPARE_BLOCKS = 64 };
static cuw_block_trace *spare_blocks;
static size_t spare_count;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

static cuw_block_trace *take_block(void) {
    cuw_inner_lock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    cuw_block_trace *taken = spare_blocks;
    spare_blocks = taken ? taken->next : NULL;
    spare_count -= taken != NULL;
    cuw_inner_unlock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    return taken ? taken : cuw_heap_alloc(sizeof *taken);
}

static void give_back(cuw_block_trace *block) {
    cuw_inner_lock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    bool is_kept = spare_count < MOST_SPARE_BLOCKS;
    if (is_kept)
        LL_PREPEND(spare_blocks, block);
    spare_count += is_kept;
    cuw_inner_unlock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    if (!is_kept)
        cuw_heap_free(block);
}

static cuw_block_trace *create(cuw_tracer *self, size_t shared_bytes) {
    launch_trace *whole = (launch_trace *)self;
    if (!whole->global && !whole->is_lost)
        whole->global = cuw_cells_create(0, whole->launch.block_shift);
    cuw_block_trace *block = whole->global ? take_block() : NULL;
    if (block && (block->shared = cuw_cells_create(shared_bytes + 1, whole->launch.block_shift))) {
        block->whole = whole;
        block->shared_bytes = shared_bytes;
        block->use++;
        block->order.is_lost = false;
        block->order.effort = 0;
        memset(block->rooms, 0, sizeof block->rooms);
        return block;
    }
    cuw_heap_free(block);
    whole->is_lost = true;
    return NULL;
}

/* A block that has lost track of order may have failed to pass order on to other blocks, so the
 * whole launch counts as lost. */
static bool is_lost(cuw_block_trace *block) {
    if (block->order.is_lost)
        block->whole->is_lost = true;
    return block->whole->is_lost;
}

static void end_block(cuw_block_trace *block) {
    is_lost(block);
    cuw_order_clear(&block->order);
    cuw_async_copies_destroy(block->copies);
    block->copies = NULL;
}

static void start(cuw_block_trace *block, uint64_t number) {
    end_block(block);
    cuw_order_start(&block->order, block->whole->launch.block_shift, number);
}

static void destroy(cuw_block_trace *block) {
    end_block(block);
    cuw_cells_destroy(block->shared);
    give_back(block);
}

static const cuw_traced_site *site_of(cuw_block_trace *block, const cuw_warp_access *access) {
    struct cached_site *cached =
        &block->sites[(access->site_index + (access->path >> 40)) % CACHED_SITES];
    if (cached->site != access->site || cached->path != access->path || cached->use != block->use)
        *cached = (struct cached_site){access->site, access->path, block->use,
                                       cuw_sites_find(&block->whole->launch.sites, access)};
    return cached->traced;
}

typedef struct {
    cuw_touch touch; /* Must be first, because callbacks cast its address to this struct. */
    cuw_block_trace *block;
} block_touch;

static void meets(cuw_touch *touch, uint32_t lane, cuw_stamp earlier, unsigned within,
                  unsigned bytes) {
    cuw_block_trace *block = ((block_touch *)touch)->block;
    if (!is_lost(block))
        cuw_conflicts_judge(&block->whole->launch, touch,
                            (cuw_clash){lane, earlier, within, bytes});
}

static block_touch begin_touch(cuw_block_trace *block, const cuw_warp_access *access,
                               const cuw_traced_site *site) {
    return (block_touch){{access, &site->roles[access->shared_start != 0],
                          &block->rooms[access->shared_start != 0],
                          cuw_order_of_warp(&block->order, access->warp, access->shared_start),
                          block->order.block | (cuw_stamp)block->order.now << CUW_STAMP_TIME |
                              (cuw_stamp)access->warp << CUW_STAMP_WARP | site->number,
                          meets},
                         block};
}

static void touch_lanes(block_touch *own, uint32_t lanes) {
    const cuw_warp_access *access = own->touch.access;
    cuw_block_trace *block = own->block;
    if ((!access->is_widened || access->is_part) &&
        !cuw_cells_touch(access->shared_start ? block->shared : block->whole->global, &own->touch,
                         lanes))
        block->whole->is_lost = true;
}

static cuw_flag_value flag_of(const cuw_warp_access *access, uint32_t lane) {
    const void *host = (const void *)(access->hosts[lane] + access->offset);
    return (cuw_flag_value){
        access->addresses[lane] + access->offset,
        access->bytes == 8   ? __atomic_load_n((const uint64_t *)host, __ATOMIC_RELAXED)
        : access->bytes == 4 ? __atomic_load_n((const uint32_t *)host, __ATOMIC_RELAXED)
                             : __atomic_load_n((const uint8_t *)host, __ATOMIC_RELAXED)};
}

/* Handles a strong access lane by lane, so that each lane acquires what the previous lane
 * released. */
static void acquire_and_release(block_touch *own, cuw_flag **flags, bool releases) {
    const cuw_warp_access *access = own->touch.access;
    cuw_block_order *order = &own->block->order;
    CUW_EACH_LANE (lane, access->lanes) {
        cuw_flag_value found = flag_of(access, lane);
        if (own->touch.role->is_observed)
            cuw_order_acquire(order, access->warp * CUW_LANES + lane, found, flags);
        own->touch.order = cuw_order_of_warp(order, access->warp, access->shared_start);
        touch_lanes(own, 1U << lane);
        if (releases)
            cuw_order_release(order, access->warp * CUW_LANES + lane, found, flags);
    }
}

static void synchronise(block_touch *own) {
    const cuw_warp_access *access = own->touch.access;
    const cuw_role *role = own->touch.role;
    cuw_block_order *order = &own->block->order;
    cuw_flag **flags = access->shared_start ? NULL : &own->block->whole->flags;
    bool releases = access->site->effect != CUW_PTX_READS && *order->fenced;
    /* An atomic update whose result is unused does not signal the host, unless it has system
     * scope. */
    if (access->on_host &&
        (role->is_observed || releases || access->site->effect != CUW_PTX_UPDATES ||
         access->site->scope == CUW_PTX_SYSTEM_SCOPE))
        own->block->whole->footprint.signals_host = true;
    CUW_EACH_LANE (lane, role->takes_lock ? access->lanes : 0)
        cuw_order_lock(order, access->warp * CUW_LANES + lane, flag_of(access, lane), access->site);
    if (releases && !access->shared_start)
        cuw_await_turn(access->worker);
    if (releases || (role->is_observed && (order->flags || (!access->shared_start && *flags))))
        acquire_and_release(own, flags, releases);
    else
        touch_lanes(own, access->lanes);
    CUW_EACH_LANE (
        lane, role->allows_write ? access->lanes & ~((access->repeats & access->lanes) >> 1) : 0)
        cuw_order_note_strong_read(order, access->addresses[lane],
                                   own->touch.stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD),
                                   role->allows_read);
}

/* Compares an access to shared memory with the unfinished asynchronous copies. If the access is
 * itself such a copy, it is added to them. */
static void check_async_copies(block_touch *own) {
    const cuw_warp_access *access = own->touch.access;
    cuw_block_trace *block = own->block;
    cuw_ptx_copy_queue queue = access->site->copy_queue;
    bool writes = access->site->effect != CUW_PTX_READS;
    if (!block->copies && !(block->copies = cuw_async_copies_create(block->shared_bytes))) {
        block->order.is_lost = true;
        return;
    }
    CUW_EACH_LANE (lane, access->lanes) {
        uint32_t offset =
            (uint32_t)(access->addresses[lane] + access->offset - access->shared_start);
        const cuw_async_copy *unfinished =
            cuw_async_copies_find(block->copies, offset, access->bytes, writes);
        if (unfinished)
            cuw_conflicts_note(&block->whole->launch, &own->touch,
                               (cuw_clash){lane, unfinished->stamp, 0, access->bytes},
                               CUW_CAUSE_RACE_WITH_COPY);
        if (access->site->strength && !writes &&
            !(access->repeats >> lane & access->lanes << 1 >> lane & 1))
            cuw_async_copies_await_barrier(block->copies, offset);
        cuw_async_copy copy = {.stamp = own->touch.stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD),
                               offset,
                               access->bytes,
                               .writes = writes};
        block->order.is_lost |= queue && !cuw_async_copies_start(block->copies, queue, copy);
    }
}

static void ignore(cuw_touch *touch, uint32_t lane, cuw_stamp earlier, unsigned within,
                   unsigned bytes) {
    (void)touch, (void)lane, (void)earlier, (void)within, (void)bytes;
}

/* Stamps a finished copy again: for other threads, a copy happens when its own thread has waited
 * for it. Conflicts are ignored here, because accesses made during the copy were reported
 * already. */
static void end_copy(void *data, const cuw_async_copy *copy) {
    cuw_block_trace *block = data;
    const cuw_traced_site *site =
        cuw_sites_numbered(&block->whole->launch.sites, cuw_stamp_site(copy->stamp));
    unsigned thread = cuw_stamp_thread(copy->stamp);
    uint64_t addresses[CUW_LANES];
    cuw_warp_access access = {site->roles->site, .warp = thread / CUW_LANES,
                              copy->bytes,       1U << thread % CUW_LANES,
                              .shared_start = 1, .addresses = addresses};
    addresses[thread % CUW_LANES] = access.shared_start + copy->offset;
    block_touch own = begin_touch(block, &access, site);
    own.touch.meets = ignore;
    touch_lanes(&own, access.lanes);
}

static void control_copies(cuw_block_trace *block, unsigned thread, cuw_copy_event event,
                           cuw_ptx_copy_queue queue, uint32_t operand) {
    if (block->copies)
        cuw_async_copies_control(block->copies, thread, event, queue, operand, end_copy, block);
}

static void note_cached_conflict(cuw_touch *touch, uint32_t lane, cuw_stamp earlier,
                                 unsigned within, unsigned bytes) {
    cuw_conflicts_note(&((block_touch *)touch)->block->whole->launch, touch,
                       (cuw_clash){lane, earlier, within, bytes}, CUW_CAUSE_RACE_WITH_CACHE);
}

static void check_cached_read(block_touch own) {
    own.touch.meets = note_cached_conflict;
    cuw_cells_find_writes(own.block->whole->global, &own.touch);
}

/* Sets `has_system_fence` or `writes_on_host`. Once a launch has both, even a plain store may be a
 * signal to the host. */
static void note_for_host(launch_trace *whole, _Atomic bool *flag) {
    if (*flag)
        return;
    *flag = true;
    if (whole->has_system_fence && whole->writes_on_host)
        whole->footprint.signals_host = true;
}

static void trace_access(cuw_block_trace *block, const cuw_warp_access *access) {
    const cuw_traced_site *site = is_lost(block) ? NULL : site_of(block, access);
    if (!site) {
        block->whole->is_lost = true;
        return;
    }
    block_touch own = begin_touch(block, access, site);
    CUW_ASSERT(cuw_stamp_site(own.touch.stamp) == site->number);
    CUW_ASSERT(block->order.now >> (block->order.block_shift - CUW_STAMP_TIME) == 0);
    CUW_ASSERT(block->order.block_time <= block->order.now &&
               block->order.warp_times[access->warp] <= block->order.now);
    if (access->on_host && access->site->effect != CUW_PTX_READS)
        note_for_host(block->whole, &block->whole->writes_on_host);
    if (own.touch.order.has_clocks && !block->whole->has_clocks && own.touch.role->is_data &&
        access->site->effect != CUW_PTX_READS)
        block->whole->has_clocks = true;
    if (access->shared_start && (block->copies || access->site->copy_queue))
        check_async_copies(&own);
    if (access->site->is_non_coherent && !access->shared_start)
        check_cached_read(own);
    if (access->site->strength && !access->is_part)
        synchronise(&own);
    else
        touch_lanes(&own, access->lanes);
    if (own.touch.role->is_data)
        cuw_order_use_data(&block->order, access->warp, access->lanes, access->shared_start);
}

static unsigned find_reader(cuw_block_trace *block, const cuw_warp_access *access,
                            const cuw_window *window) {
    launch_trace *whole = block->whole;
    if (!whole->has_targets) {
        cuw_inner_lock(&whole->launch.lock, CUW_INNER_RACE_LAUNCH);
        if (!whole->has_targets)
            cuw_targets_find(&whole->targets, access);
        whole->has_targets = true;
        cuw_inner_unlock(&whole->launch.lock, CUW_INNER_RACE_LAUNCH);
    }
    const cuw_traced_site *site = access->is_widened || !access->is_aligned ||
                                          cuw_targets_include(&whole->targets, access, window)
                                      ? NULL
                                      : site_of(block, access);
    return site ? site->number : 0;
}

static void add_range(cuw_tracer *self, cuw_reader reader, uint64_t from, uint64_t to) {
    launch_trace *whole = (launch_trace *)self;
    if (!cuw_cells_add_range(whole->global, reader, from, to))
        whole->is_lost = true;
}

static void add_lanes(cuw_tracer *self, cuw_reader reader, const uint64_t *addresses,
                      uint32_t lanes, unsigned bytes) {
    launch_trace *whole = (launch_trace *)self;
    if (!cuw_cells_add_lanes(whole->global, reader, addresses, lanes, bytes))
        whole->is_lost = true;
}

static void forget(cuw_block_trace *block, uint64_t address, size_t bytes) {
    if (!cuw_cells_forget(block->whole->global, block->rooms, address, bytes))
        block->whole->is_lost = true;
}

static void fence(cuw_block_trace *block, unsigned warp, uint32_t lanes, cuw_ptx_scope scope) {
    if (scope != CUW_PTX_BLOCK_SCOPE && !block->order.fenced[1])
        block->whole->has_fence = true;
    if (scope == CUW_PTX_SYSTEM_SCOPE)
        note_for_host(block->whole, &block->whole->has_system_fence);
    cuw_order_fence(&block->order, warp, lanes, scope);
}

static void meet(cuw_block_trace *block, unsigned warp, uint32_t lanes, cuw_meeting how) {
    cuw_order_meet(&block->order, warp, lanes, how);
}

static void arrive(cuw_block_trace *block, unsigned barrier, unsigned warp) {
    cuw_order_arrive(&block->order, barrier, warp);
}

static void pass(cuw_block_trace *block, unsigned barrier, uint32_t warps, bool are_all) {
    cuw_order_pass(&block->order, barrier, warps, are_all);
}

static launch_trace *owner_of(cuw_footprint *footprint) {
    return (launch_trace *)((char *)footprint - offsetof(launch_trace, footprint));
}

static void describe(cuw_footprint *footprint, unsigned site, cuw_access_facts *facts) {
    const cuw_traced_launch *launch = &owner_of(footprint)->launch;
    cuw_sites_describe(cuw_sites_numbered(&launch->sites, site), launch->kernel, facts);
}

static void release(cuw_footprint *footprint) {
    launch_trace *whole = owner_of(footprint);
    if (--whole->users)
        return;
    for (int i = 0; i < CUW_CLASSES; i++)
        cuw_heap_free(footprint->classes[i].at);
    cuw_conflicts_free(&whole->launch);
    if (footprint->users_of_code)
        --*footprint->users_of_code;
    cuw_heap_free(whole);
}

static void flush(cuw_tracer *self) {
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_conflicts_report(&((launch_trace *)self)->launch);
    cuw_unlock(CUW_LOCK_ACCESS);
}

static void describe_extent(cuw_extent *extent, const cuw_role *role) {
    extent->swaps = role->site->strength == CUW_PTX_SWAPS;
    extent->precedes_swap = role->precedes_swap && role->site->effect == CUW_PTX_READS;
    extent->is_poll = role->waits;
}

static void ended(cuw_tracer *self) {
    launch_trace *whole = (launch_trace *)self;
    cuw_footprint *footprint = &whole->footprint;
    if ((whole->global && !cuw_cells_extents(whole->global, footprint->classes)) ||
        whole->is_lost) {
        cuw_count(CUW_COUNT_UNTRACED);
        footprint->signals_host = true; /* The footprint is incomplete, so assume the worst. */
    } else if (footprint->signals_host) {
        cuw_count(CUW_COUNT_SIGNALLING);
    }
    if (!cuw_targets_cover(&whole->targets, &footprint->classes[CUW_CLASS_WRITES]) ||
        !cuw_targets_cover(&whole->targets,
                           &footprint->classes[CUW_CLASS_STRONG | CUW_CLASS_WRITES]))
        cuw_count(CUW_COUNT_STRAY_STORES);
    if (whole->has_clocks)
        cuw_count(CUW_COUNT_FLAGGED_LAUNCHES);
    bool has_polled = false;
    for (cuw_extents *list = footprint->classes; list < footprint->classes + CUW_CLASSES; list++)
        for (cuw_extent *at = list->at; at < list->at + list->count; at++) {
            describe_extent(at, cuw_sites_numbered(&whole->launch.sites, at->site)->roles);
            has_polled |= at->is_poll;
        }
    footprint->has_fence = whole->has_fence;
    cuw_cells_destroy(whole->global);
    cuw_flags_clear(&whole->flags);
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_conflicts_report(&whole->launch);
    footprint->has_ended = true;
    /* If the kernel may have polled a flag, the comparison is put off. The call for the copy that
     * set the flag may not have returned yet, so that copy may still be unknown. */
    if (!footprint->classes[CUW_CLASS_STRONG].count && !has_polled)
        cuw_work_compare_ended();
    release(footprint);
    cuw_unlock(CUW_LOCK_ACCESS);
}

cuw_tracer *cuw_tracer_create(const cuw_kernel *kernel, const cuw_stack *launched_at,
                              const unsigned grid[3], const unsigned block[3],
                              cuw_footprint **footprint) {
    unsigned block_shift = cuw_order_block_shift((uint64_t)grid[0] * grid[1] * grid[2]);
    launch_trace *whole = cuw_heap_alloc(sizeof *whole);
    if (!whole) {
        cuw_count(CUW_COUNT_UNTRACED);
        return NULL;
    }
    whole->tracer = (cuw_tracer){create,    start,     destroy,        trace_access, find_reader,
                                 add_range, add_lanes, forget,         fence,        meet,
                                 arrive,    pass,      control_copies, flush,        ended};
    whole->footprint.describe = describe;
    whole->footprint.release = release;
    whole->users = 2;
    whole->launch = (cuw_traced_launch){kernel,
                                        launched_at,
                                        {grid[0], grid[1], grid[2]},
                                        {block[0], block[1], block[2]},
                                        block_shift,
                                        {PTHREAD_MUTEX_INITIALIZER},
                                        PTHREAD_MUTEX_INITIALIZER};
    *footprint = &whole->footprint;
    return &whole->tracer;
}
