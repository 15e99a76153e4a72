#include "checkers/race/tracer.h"
#include "base/heap.h"
#include "base/locks.h"
#include "checkers/race/cells.h"
#include "checkers/race/conflicts.h"
#include "checkers/race/work.h"
#include "report/summary.h"

typedef struct {
    cuw_tracer tracer; /* first, so that its address is ours */
    cuw_footprint footprint;
    int users; /* the kernel and the footprint's owner; under CUW_LOCK_ACCESS */
    cuw_traced_launch launch;
    cuw_cells *global;
    cuw_flag *flags; /* belong to the worker whose turn it is */
    _Atomic bool has_fence, has_system_fence, writes_on_host, is_lost;
} launch_trace;

enum { CACHED_SITES = 512 };

struct cuw_block_trace {
    launch_trace *whole;
    cuw_cells *shared;
    struct cached_site {
        const cuw_check_site *site;
        uint64_t path;
        unsigned number;
        bool is_only_read;
    } sites[CACHED_SITES];
    cuw_block_order order;
};

static cuw_block_trace *create(cuw_tracer *self, size_t shared_bytes) {
    launch_trace *whole = (launch_trace *)self;
    cuw_block_trace *block = cuw_heap_alloc(sizeof *block);
    if (block && (block->shared = cuw_cells_create(shared_bytes + 1))) {
        block->whole = whole;
        return block;
    }
    cuw_heap_free(block);
    whole->is_lost = true;
    return NULL;
}

/* A block that has lost its order may have failed to pass it on, so the launch has too. */
static bool is_lost(cuw_block_trace *block) {
    if (block->order.is_lost)
        block->whole->is_lost = true;
    return block->whole->is_lost;
}

static void start(cuw_block_trace *block, uint64_t number) {
    is_lost(block);
    cuw_order_clear(&block->order);
    cuw_order_start(&block->order, block->whole->launch.block_shift, number);
}

static void destroy(cuw_block_trace *block) {
    is_lost(block);
    cuw_order_clear(&block->order);
    cuw_cells_destroy(block->shared);
    cuw_heap_free(block);
}

static const struct cached_site *site_of(cuw_block_trace *block, const cuw_warp_access *access) {
    uint64_t hash = ((uintptr_t)access->site + access->path) * 0x9e3779b97f4a7c15;
    struct cached_site *cached = &block->sites[(hash >> 40) % CACHED_SITES];
    if (cached->site != access->site || cached->path != access->path) {
        *cached = (struct cached_site){access->site, access->path};
        cached->number =
            cuw_conflicts_number_site(&block->whole->launch, access, &cached->is_only_read);
    }
    return cached;
}

typedef struct {
    cuw_touch touch; /* first, so that its address is ours */
    cuw_block_trace *block;
} block_touch;

static void meets(cuw_touch *touch, uint32_t lane, cuw_stamp earlier, unsigned within,
                  unsigned bytes) {
    cuw_block_trace *block = ((block_touch *)touch)->block;
    if (!is_lost(block))
        cuw_conflicts_judge(&block->whole->launch, touch, lane, earlier, within, bytes);
}

static void touch_lanes(block_touch *own, uint32_t lanes) {
    const cuw_warp_access *access = own->touch.access;
    cuw_block_trace *block = own->block;

    if (!access->is_widened &&
        !cuw_cells_touch(access->shared_start ? block->shared : block->whole->global, &own->touch,
                         lanes))
        block->whole->is_lost = true;
}

/* Each lane acquires what the one before has released. */
static void synchronise(block_touch *own) {
    const cuw_warp_access *access = own->touch.access;
    cuw_block_order *order = &own->block->order;
    cuw_flag **flags = access->shared_start ? NULL : &own->block->whole->flags;
    bool releases = access->site->effect != CUW_PTX_READS && *order->fenced;
    bool sights =
        access->is_seen && !(access->shared_start && access->site->strength == CUW_PTX_VOLATILE);
    /* A sum whose result is not used is no signal, unless its scope takes in the host. */
    if (access->on_host &&
        (access->is_seen || releases || access->site->effect != CUW_PTX_UPDATES ||
         access->site->scope == CUW_PTX_SYSTEM_SCOPE))
        own->block->whole->footprint.signals_host = true;
    CUW_EACH_LANE (lane, sights ? access->lanes & ~((access->repeats & access->lanes) >> 1) : 0)
        cuw_order_sight(order, access->addresses[lane],
                        own->touch.stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD));
    if (releases && flags)
        cuw_await_turn(access->worker);
    if (!releases && !(access->is_seen && (order->flags || (flags && *flags)))) {
        touch_lanes(own, access->lanes);
        return;
    }
    CUW_EACH_LANE (lane, access->lanes) {
        uint64_t address = access->addresses[lane] + access->offset;
        if (access->is_seen)
            cuw_order_acquire(order, access->warp * CUW_LANES + lane, address, flags);
        own->touch.order = cuw_order_of_warp(order, access->warp, access->shared_start);
        touch_lanes(own, 1U << lane);
        if (releases)
            cuw_order_release(order, access->warp * CUW_LANES + lane, address, flags);
    }
}

/* A plain store to the host's memory signals if there is a fence for it. */
static void note_for_host(launch_trace *whole, _Atomic bool *flag) {
    if (*flag)
        return;
    *flag = true;
    if (whole->has_system_fence && whole->writes_on_host)
        whole->footprint.signals_host = true;
}

static void trace_access(cuw_block_trace *block, const cuw_warp_access *access) {
    const struct cached_site *site = is_lost(block) ? NULL : site_of(block, access);
    if (!site || !site->number) {
        block->whole->is_lost = true;
        return;
    }
    if (site->is_only_read && access->is_aligned && !access->shared_start) {
        block->order.is_lost = !cuw_cells_only_read(block->whole->global, access, site->number);
        return;
    }
    block_touch own = {{access,
                        cuw_order_of_warp(&block->order, access->warp, access->shared_start),
                        block->order.block | (cuw_stamp)block->order.now << CUW_STAMP_TIME |
                            (cuw_stamp)access->warp << CUW_STAMP_WARP | site->number,
                        meets},
                       block};
    if (access->on_host && access->site->effect != CUW_PTX_READS)
        note_for_host(block->whole, &block->whole->writes_on_host);
    if (access->site->strength)
        synchronise(&own);
    else
        touch_lanes(&own, access->lanes);
}

static void forget(cuw_block_trace *block, uint64_t address, size_t bytes) {
    cuw_cells_forget(block->whole->global, address, bytes);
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
    cuw_conflicts_describe_site(&owner_of(footprint)->launch, site, facts);
}

static void release(cuw_footprint *footprint) {
    launch_trace *whole = owner_of(footprint);
    if (--whole->users)
        return;
    for (int i = 0; i < CUW_CLASSES; i++)
        cuw_heap_free(footprint->classes[i].at);
    cuw_conflicts_free(&whole->launch);
    cuw_heap_free(whole);
}

static void ended(cuw_tracer *self) {
    launch_trace *whole = (launch_trace *)self;
    cuw_footprint *footprint = &whole->footprint;
    if (!cuw_cells_extents(whole->global, footprint->classes) || whole->is_lost) {
        cuw_count(CUW_COUNT_UNTRACED);
        footprint->signals_host = true; /* for all that we know */
    } else if (footprint->signals_host) {
        cuw_count(CUW_COUNT_SIGNALLING);
    }
    for (cuw_extents *list = footprint->classes; list < footprint->classes + CUW_CLASSES; list++)
        for (cuw_extent *at = list->at; at < list->at + list->count; at++)
            at->strength = (uint8_t)cuw_conflicts_site(&whole->launch, at->site)->strength;
    footprint->has_fence = whole->has_fence;
    cuw_cells_destroy(whole->global);
    cuw_flags_clear(&whole->flags);
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_conflicts_report(&whole->launch);
    footprint->has_ended = true;
    /* The copy that has ended a poll may be yet to return from its call. */
    if (!footprint->classes[CUW_CLASS_STRONG].count)
        cuw_work_learn();
    release(footprint);
    cuw_unlock(CUW_LOCK_ACCESS);
}

cuw_tracer *cuw_tracer_create(const cuw_kernel *kernel, const cuw_stack *launched_at,
                              const unsigned grid[3], const unsigned block[3],
                              cuw_footprint **footprint) {
    launch_trace *whole = cuw_heap_alloc(sizeof *whole);
    if (!whole || !(whole->global = cuw_cells_create(0))) {
        cuw_heap_free(whole);
        cuw_count(CUW_COUNT_UNTRACED);
        return NULL;
    }
    whole->tracer = (cuw_tracer){create, start, destroy, trace_access, forget,
                                 fence,  meet,  arrive,  pass,         ended};
    whole->footprint.describe = describe;
    whole->footprint.release = release;
    whole->users = 2;
    whole->launch =
        (cuw_traced_launch){kernel,
                            launched_at,
                            {grid[0], grid[1], grid[2]},
                            {block[0], block[1], block[2]},
                            cuw_order_block_shift((uint64_t)grid[0] * grid[1] * grid[2]),
                            PTHREAD_MUTEX_INITIALIZER};
    *footprint = &whole->footprint;
    return &whole->tracer;
}
