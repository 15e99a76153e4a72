/* The ops that turn a warp's addresses into host addresses, and report the access to the checkers.
 *
 * Most accesses lie wholly in the window that their site used last (see windows.h), which one
 * vector function checks. Otherwise each lane's window is looked up. A window also caches two facts
 * that let the checkers skip an access: that the launch cannot write its memory, and that all of
 * that memory is defined. */
#include "ptx/execute/memory/undefined.h"
#include "ptx/execute/memory/windows.h"

/* Makes a strong (atomic or volatile) access to global memory wait for the worker's turn. Updates
 * that commute need not wait, and atomics.c orders those that can be deferred. Returns false if the
 * kernel has been stopped. */
static bool await_turn_if_needed(cuw_running *run, const cuw_cached_window *cached) {
    const cuw_memory_site *site = cached->site;
    const cuw_program_kernel *kernel = run->grid->launch->kernel;
    if (site->may_commute && (kernel->has_commuting_atomics || kernel->only_reduces))
        return true;
    if (site->site.effect == CUW_PTX_WRITES)
        cuw_note_warp_activity(run->warp);
    if (cached->space != CUW_PTX_GLOBAL)
        return true;
    run->warp->block->is_ordered = true;
    return cuw_await_turn(run->worker);
}

static uintptr_t host_of(const cuw_cached_window *cached, uint32_t lane, uint64_t address) {
    return address + cached->mapping.to_host + lane * cached->mapping.lane_stride;
}

void *cuw_locate_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane,
                      uint64_t address, uint64_t pointer, unsigned bytes) {
    const cuw_cached_window *cached =
        cuw_window_find(run, site, (cuw_lane_access){lane, bytes, address, pointer});
    return cached && (!site->is_ordered || await_turn_if_needed(run, cached))
               ? (void *)host_of(cached, lane, address)
               : NULL;
}

cuw_thread_access cuw_located_access(const cuw_running *run, uint32_t lane) {
    const cuw_located *located = &run->located;
    cuw_thread_access access = {cuw_place_of(run, lane, &located->site->site),
                                located->is_in_frame ? CUW_LOCAL_WINDOW
                                                     : located->addresses.wide[lane],
                                .space = CUW_PTX_GLOBAL};
    cuw_describe_access(run, located->site, &access);
    return access;
}

static void begin_located(cuw_running *run, const cuw_memory_site *site) {
    cuw_located *located = &run->located;
    located->site = site;
    located->is_in_frame = false;
    located->lanes = located->shared = located->global = located->on_host = 0;
    located->traced = located->shadowed = 0;
    run->shape.repeats = run->shape.follows = 0;
    run->shape.is_uniform = false;
}

/* ---- Accesses that the checkers can skip ---- */

/* Tries to certify that the whole window is defined, and returns whether it is. Scanning the shadow
 * pays only after some accesses, and each failure makes the wait for the next scan four times as
 * long. */
__attribute__((noinline)) static bool scan_window_if_due(cuw_cached_window *cached) {
    enum { FEWEST_ACCESSES = 4, BYTES_FOR_AN_ACCESS = 1 << 15, MOST_FAILURES = 16 };
    const cuw_window *window = &cached->window;
    if (++cached->unscanned_accesses < (FEWEST_ACCESSES + window->bytes / BYTES_FOR_AN_ACCESS)
                                           << 2 * cached->failed_scans)
        return false;
    cached->unscanned_accesses = 0;
    cached->defined_at = cuw_shadow_certify(window->start + window->to_host, window->bytes);
    if (!cached->defined_at && cached->failed_scans < MOST_FAILURES)
        cached->failed_scans++;
    return cached->defined_at;
}

static inline bool is_global_defined(cuw_cached_window *cached) {
    return cached->defined_at == cuw_shadow_version ||
           (cached->window.to_host && scan_window_if_due(cached));
}

/* An array is scanned at its first read after each barrier, until it is wholly defined. */
static inline bool is_shared_defined(cuw_thread_block *block, const cuw_cached_window *cached) {
    uint64_t index = (cached->window.start - CUW_SHARED_WINDOW) / CUW_SHARED_STRIDE,
             bit = index && index < 64 ? (uint64_t)1 << index : 0;
    if (bit & ~block->scanned_arrays & ~block->defined_arrays &&
        cached->site->site.effect != CUW_PTX_WRITES) {
        block->scanned_arrays |= bit;
        if (cuw_shadow_is_defined(cached->window.start + cached->mapping.to_host,
                                  cached->window.bytes))
            block->defined_arrays |= bit;
    }
    return block->defined_arrays & bit;
}

/* Tells whether these bytes of local memory are known to be defined in those lanes. For a store, it
 * also records that they are defined from here on. */
static inline bool is_local_defined(const cuw_running *run, const cuw_memory_site *site,
                                    size_t offset, uint32_t lanes) {
    enum { WORD = sizeof(uint32_t) };
    bool defines = site->site.effect == CUW_PTX_WRITES && site->alignment >= WORD;
    uint32_t known = lanes;
    for (size_t at = offset; at < offset + site->alignment; at += WORD) {
        known &= run->warp->defined_locals[at / WORD];
        run->warp->defined_locals[at / WORD] |= defines ? lanes : 0;
    }
    return known == lanes;
}

/* Adds the lanes that lie in one window to the located access. */
CUW_INLINE void add_part(cuw_running *run, cuw_cached_window *cached, uint32_t lanes) {
    cuw_located *located = &run->located;
    const cuw_memory_site *site = cached->site;
    bool has_shadow = cuw_grid_watches(run->grid, CUW_HAS_SHADOW);
    located->lanes |= lanes;
    if (cached->space == CUW_PTX_GLOBAL) {
        located->global |= lanes;
        located->on_host |= cached->window.to_host ? 0 : lanes;
        if (!site->is_plain_read || !cuw_trace_if_only_read(run, cached, lanes))
            located->traced |= lanes;
        if (has_shadow && !is_global_defined(cached))
            located->shadowed |= lanes;
    } else if (cached->space == CUW_PTX_SHARED) {
        located->shared |= lanes;
        if (!site->is_plain_read || run->warp->block->writable_arrays & cached->array)
            located->traced |= lanes;
        if (has_shadow && !is_shared_defined(run->warp->block, cached))
            located->shadowed |= lanes;
    } else if (has_shadow && cached->space == CUW_PTX_LOCAL) {
        if (!run->shape.is_uniform ||
            !is_local_defined(
                run, site, located->addresses.wide[__builtin_ctz(lanes)] - CUW_LOCAL_WINDOW, lanes))
            located->shadowed |= lanes;
    }
}

CUW_INLINE void report_access(cuw_running *run, const uint64_t *hosts) {
    const cuw_located *located = &run->located;
    if (located->traced && located->site->is_traced)
        cuw_trace_access(run, hosts, located->site->alignment);
    if (located->shadowed)
        cuw_undefined_access(run, hosts, located->site->alignment);
}

/* ---- The ops ---- */

static inline bool map_lanes(cuw_running *run, const cuw_op *op, const cuw_mapping *mapping,
                             cuw_slot *hosts) {
    return run->grid->lanes->locate[op->wide_inputs & 1](
        hosts->wide, run->located.addresses.wide, cuw_input(run, op, 0), mapping, &run->shape);
}

/* Returns false unless all lanes lie in the window. */
CUW_INLINE bool locate_in_window(cuw_running *run, const cuw_op *op, cuw_cached_window *cached,
                                 cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    if (cached->window.bytes < site->bytes || !map_lanes(run, op, &cached->mapping, hosts) ||
        (site->has_pointer && !run->grid->lanes->all_within(cuw_input(run, op, 1)->wide, run->lanes,
                                                            cached->window.first_pointer,
                                                            cached->window.pointer_count - 1)))
        return false;
    /* The wait comes first, because earlier blocks may still make these bytes undefined. */
    if (!site->is_ordered || await_turn_if_needed(run, cached))
        add_part(run, cached, run->lanes);
    return true;
}

/* The slow path, which finds each lane's window. Often the first lane's window holds all the
 * lanes. */
__attribute__((noinline)) static void locate_each_lane(cuw_running *run, const cuw_op *op,
                                                       cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    cuw_mapping nowhere = cuw_mapping_of_site(run, site);
    map_lanes(run, op, &nowhere, hosts);
    for (uint32_t rest = run->lanes, part; rest; rest &= ~part) {
        uint32_t first = (uint32_t)__builtin_ctz(rest);
        cuw_lane_access access = {first, site->bytes, run->located.addresses.wide[first],
                                  cuw_input(run, op, 1)->wide[first]};
        cuw_cached_window *cached = cuw_window_find(run, site, access);
        if (cached && site->is_ordered && !await_turn_if_needed(run, cached))
            return;
        if (rest == run->lanes) {
            if (cached && locate_in_window(run, op, cached, hosts))
                return;
            run->grid->lanes->broadcast[true](hosts, nowhere.elsewhere);
            begin_located(run, site);
        }
        part = 1U << first;
        CUW_EACH_LANE (lane, cached ? rest : 0) {
            access.address = run->located.addresses.wide[lane];
            access.pointer = cuw_input(run, op, 1)->wide[lane];
            if (lane != first && !cuw_window_holds(cached, access))
                break;
            hosts->wide[lane] = host_of(cached, lane, access.address);
            part |= 1U << lane;
        }
        if (cached)
            add_part(run, cached, part);
    }
}

const cuw_op *cuw_locate(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    CUW_ASSERT(site->window < run->frame->code->window_count);
    cuw_cached_window *cached = run->windows[site->window].latest;
    begin_located(run, site);
    if (!cached || !cuw_window_prepare(run, site, cached) ||
        !locate_in_window(run, op, cached, hosts))
        locate_each_lane(run, op, hosts);
    if (run->grid->stop)
        return NULL;
    CUW_ASSERT(!(run->located.lanes & ~run->lanes));
    report_access(run, hosts->wide);
    return op + 1;
}

void cuw_watch_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane, uint64_t address,
                    const void *host, unsigned bytes) {
    cuw_slot hosts;
    begin_located(run, site);
    if (!host || !cuw_grid_watches(run->grid, CUW_TRACES | CUW_HAS_SHADOW))
        return;
    run->located.addresses.wide[lane] = address;
    hosts.wide[lane] = (uintptr_t)host;
    add_part(run, run->windows[site->window].latest, 1U << lane);
    if (run->located.traced && site->is_traced)
        cuw_trace_access(run, hosts.wide, bytes);
}

/* The op has a site only if shadow memory is in use. The site of a parameter has no variable. */
const cuw_op *cuw_locate_in_frame(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    cuw_local_prepare(run);
    size_t offset = run->frame->start + op->number;
    cuw_mapping mapping = {offset, .step = 1, .to_host = (uintptr_t)run->warp->local,
                           run->warp->local_stride, (uintptr_t)&run->worker->sink};
    run->grid->lanes->locate[true](hosts->wide, run->located.addresses.wide, cuw_input(run, op, 0),
                                   &mapping, &run->shape);
    begin_located(run, site);
    run->shape.step = 0;
    run->located.is_in_frame = true;
    run->located.lanes = run->lanes;
    if (site && (site->variable.symbol ? !is_local_defined(run, site, offset, run->lanes)
                                       : run->warp->follows_undefined)) {
        run->located.shadowed = run->lanes;
        cuw_undefined_access(run, hosts->wide, site->alignment);
    }
    return op + 1;
}
