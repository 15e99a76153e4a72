/* Looks up and fills the cached windows of sites (see windows.h), and describes an access for the
 * observer. */
#include "ptx/execute/memory/windows.h"
#include "base/heap.h"

enum { WAYS = 4 }; /* The number of entries in each set of the hash table. */

static uint64_t distance_from(uint64_t address, uint64_t start, size_t bytes) {
    return address < start ? start - address : address - start - cuw_min(address - start, bytes);
}

/* Finds the shared array that is nearest to the address, unless the bytes that are reserved for the
 * system are nearer. */
static void find_shared_array(const cuw_execution *launch, cuw_thread_access *access) {
    const cuw_program_kernel *kernel = launch->kernel;
    access->space_bytes = CUW_RESERVED_SHARED_BYTES;
    for (size_t i = 0; i < kernel->array_count; i++) {
        const cuw_ptx_symbol *array = kernel->routine->program->shared[kernel->arrays[i]];
        uint64_t start = CUW_SHARED_WINDOW + kernel->shared_addresses[kernel->arrays[i]];
        size_t bytes = array->bytes ? array->bytes : launch->dynamic_bytes;
        if (access->address - start >= bytes &&
            distance_from(access->address, start, bytes) >=
                distance_from(access->address, access->space_start, access->space_bytes))
            continue;
        access->variable = array;
        access->pointer = access->space_start = start;
        access->variable_bytes = access->space_bytes = bytes;
    }
}

static void find_space(const cuw_running *run, cuw_thread_access *access) {
    uint64_t local = access->address - CUW_LOCAL_WINDOW, slack = CUW_WINDOW_BYTES / 2;
    if (access->address - CUW_SHARED_WINDOW + slack < CUW_WINDOW_BYTES + slack) {
        access->space = CUW_PTX_SHARED;
        access->space_start = CUW_SHARED_WINDOW;
        access->space_bytes = run->grid->shared_bytes;
        if (!run->grid->launch->packs_shared_arrays)
            find_shared_array(run->grid->launch, access);
    } else if (local - CUW_PARAMETERS_OFFSET < CUW_PARAMETERS_OFFSET) {
        access->space = CUW_PTX_PARAM;
        access->space_start = CUW_LOCAL_WINDOW + CUW_PARAMETERS_OFFSET;
        access->space_bytes = run->grid->launch->kernel->parameter_bytes;
    } else if (local + slack < CUW_WINDOW_BYTES) {
        access->space = CUW_PTX_LOCAL;
        access->space_start = CUW_LOCAL_WINDOW;
        access->space_bytes = run->frame->end;
    }
}

static void find_origin(const cuw_running *run, const cuw_memory_site *site,
                        cuw_thread_access *access) {
    const cuw_execution *launch = run->grid->launch;
    if (site->variable.symbol) {
        access->variable = site->variable.symbol;
        access->pointer = cuw_variable_address(run, site->variable);
        access->variable_bytes =
            site->variable.symbol->bytes ? site->variable.symbol->bytes : launch->dynamic_bytes;
    } else if (site->site.pointer >= 0 && !access->variable) {
        memcpy(&access->pointer, (const uint64_t *)launch->parameters + site->site.pointer,
               sizeof access->pointer);
    }
}

void cuw_describe_access(const cuw_running *run, const cuw_memory_site *site,
                         cuw_thread_access *access) {
    find_space(run, access);
    find_origin(run, site, access);
}

/* Stops the kernel if a warp keeps making invalid accesses. A load that is left out gives zero, so
 * a loop that searches past the end of its array may never end. If the user accepts all the faults,
 * the kernel goes on, since it must not fail the run. */
static void count_skipped(cuw_running *run, const cuw_memory_site *site) {
    enum { MOST_SKIPPED = 1 << 18 };
    cuw_observer *observer = run->grid->launch->observer;
    if (++run->warp->skipped == MOST_SKIPPED && cuw_await_turn(run->worker) &&
        !(observer->accepts_faults && observer->accepts_faults(observer)))
        cuw_stop_kernel(run, &(cuw_op){.location = site->site.location}, CUW_STOP_ACCESS,
                        "keeps faulting: its warp has made %d invalid accesses", MOST_SKIPPED);
}

cuw_mapping cuw_mapping_of_site(const cuw_running *run, const cuw_memory_site *site) {
    static const cuw_slot zeroes;
    return (cuw_mapping){
        site->offset, site->space_start, site->alignment,
        .elsewhere =
            (uintptr_t)(site->site.effect == CUW_PTX_READS ? &zeroes : &run->worker->sink)};
}

/* Records the window's range for deferred updates (see schedule/deferred.h). Updates of memory that
 * the host can touch are never deferred, since the host could see them come late. */
static void note_for_deferral(cuw_worker *worker, const cuw_memory_site *site,
                              const cuw_thread_access *access, const cuw_window *window) {
    cuw_deferred *list = &worker->deferred;
    cuw_deferred_note_range(list, (struct cuw_noted_range){cuw_min(window->start, access->address),
                                                           cuw_max(window->start + window->bytes,
                                                                   access->address + access->bytes),
                                                           site->may_commute});
    list->is_forbidden |= site->may_commute && !window->to_host;
    if (list->is_forbidden && list->count)
        cuw_take_turn(worker);
}

static void fill_window(cuw_running *run, const cuw_memory_site *site, cuw_cached_window *cached,
                        const cuw_thread_access *access, const cuw_window *window) {
    cuw_trace_pending_reads(run->grid, cached);
    *cached = (cuw_cached_window){site, access->space, run->frame->start, *window,
                                  cuw_mapping_of_site(run, site)};
    cached->mapping.start = window->start;
    cached->mapping.last = window->bytes - site->bytes;
    cached->mapping.to_host = access->space == CUW_PTX_PARAM
                                  ? (uintptr_t)run->grid->launch->parameters - access->space_start
                                  : window->to_host;
    cached->array = cuw_shared_array_bit(access->variable);
    cuw_window_prepare(run, site, cached);
    if (access->space == CUW_PTX_GLOBAL && run->grid->launch->kernel->only_reduces)
        note_for_deferral(run->worker, site, access, window);
}

/* Returns false if the access is not to be carried out. */
static bool ask_observer(cuw_running *run, const cuw_memory_site *site, cuw_lane_access wanted,
                         cuw_cached_window *cached) {
    cuw_observer *observer = run->grid->launch->observer;
    cuw_thread_access access = {cuw_place_of(run, wanted.lane, &site->site),
                                wanted.address,
                                wanted.bytes,
                                site->alignment,
                                wanted.pointer,
                                .space = CUW_PTX_GLOBAL};
    cuw_window window = {0};
    cuw_describe_access(run, site, &access);
    cuw_access_verdict verdict = observer->admit(observer, run->worker, &access, &window);
    if (verdict == CUW_CARRY_OUT)
        fill_window(run, site, cached, &access, &window);
    if (verdict == CUW_LEAVE_OUT)
        count_skipped(run, site);
    if (verdict == CUW_END_KERNEL && cuw_await_turn(run->worker))
        run->worker->grid->stop = CUW_STOP_ACCESS;
    return verdict == CUW_CARRY_OUT;
}

static bool covers_access(const cuw_running *run, const cuw_memory_site *site,
                          cuw_cached_window *cached, cuw_lane_access access) {
    return cached && cuw_window_prepare(run, site, cached) && cuw_window_holds(cached, access);
}

/* A site has room for one window. If the worker's sites keep replacing theirs, as happens when they
 * follow a table of pointers, the worker gets a hash table for more windows. */
static void count_replacement(cuw_worker *worker) {
    enum { FIRST_COUNT = 256, GROWTH = 8, LARGEST_COUNT = 1 << 14 };
    size_t count = worker->more_windows ? GROWTH * worker->more_windows->count : FIRST_COUNT;
    if (++worker->replaced_windows < count / 4 || count > LARGEST_COUNT)
        return;
    cuw_window_table *larger = cuw_heap_alloc(sizeof *larger + count * sizeof *larger->entries);
    worker->replaced_windows = 0;
    if (larger) {
        *larger = (cuw_window_table){worker->more_windows, count};
        worker->more_windows = larger;
    }
}

/* Returns the first of the entries that may hold the access's window, or null. */
static cuw_cached_window *set_in_table(cuw_window_table *table, const cuw_memory_site *site,
                                       cuw_lane_access access) {
    enum { PAGE = 4096 };
    uint64_t key = (uintptr_t)site + (site->has_pointer ? access.pointer : access.address / PAGE);
    return table ? &table->entries[(size_t)cuw_hash(&key, sizeof key) * WAYS & (table->count - 1)]
                 : NULL;
}

cuw_cached_window *cuw_window_find(cuw_running *run, const cuw_memory_site *site,
                                   cuw_lane_access access) {
    cuw_site_windows *own = &run->windows[site->window];
    if (covers_access(run, site, own->latest, access))
        return own->latest;
    cuw_cached_window *set = own->latest ? set_in_table(run->worker->more_windows, site, access)
                                         : NULL,
                      *replaced = set ? &set[run->worker->replaced_windows % WAYS] : &own->first;
    for (size_t i = 0; set && i < WAYS; i++) {
        if (covers_access(run, site, &set[i], access))
            return own->latest = &set[i];
        replaced = set[i].site ? replaced : &set[i];
    }
    if (replaced->site)
        count_replacement(run->worker);
    return !run->grid->stop && ask_observer(run, site, access, replaced) ? own->latest = replaced
                                                                         : NULL;
}
