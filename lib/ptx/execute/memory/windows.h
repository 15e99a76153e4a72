/* Caches the observer's answers. An answer is a window: a range of addresses that one site may use
 * without asking again, and where that range lies on the host. Each worker has its own windows,
 * which last for one launch. A site first tries its latest window, then the worker's 4-way
 * set-associative hash table if there is one, and only then asks the observer. */
#ifndef CUW_PTX_EXECUTE_MEMORY_WINDOWS_H
#define CUW_PTX_EXECUTE_MEMORY_WINDOWS_H

#include "ptx/execute/memory/memory.h"

/* Tells whether the window still belongs to the site and is still valid. It also updates the
 * window's mapping for the running warp. */
static inline bool cuw_window_prepare(const cuw_running *run, const cuw_memory_site *site,
                                      cuw_cached_window *cached) {
    if (cached->site != site)
        return false;
    if (cached->space == CUW_PTX_GLOBAL)
        return !cached->window.changes || *cached->window.changes == cached->window.version;
    if (cached->space == CUW_PTX_SHARED)
        cached->mapping.to_host = (uintptr_t)run->warp->block->shared -
                                  cuw_round_down(cached->window.start, CUW_SHARED_STRIDE);
    if (cached->space != CUW_PTX_LOCAL)
        return true;
    cuw_local_prepare(run);
    cached->mapping.to_host = (uintptr_t)run->warp->local - CUW_LOCAL_WINDOW;
    cached->mapping.lane_stride = run->warp->local_stride;
    return cached->frame_start == run->frame->start;
}

/* One lane's access. */
typedef struct {
    uint32_t lane;
    unsigned bytes;
    uint64_t address, pointer;
} cuw_lane_access;

static inline bool cuw_window_holds(const cuw_cached_window *cached, cuw_lane_access access) {
    const cuw_window *window = &cached->window;
    return window->bytes >= access.bytes &&
           access.address - window->start <= window->bytes - access.bytes &&
           !(access.address & (cached->mapping.step - 1)) &&
           (!cached->site->has_pointer ||
            access.pointer - window->first_pointer < window->pointer_count);
}

/* Returns a prepared window that gives the access its place on the host, and asks the observer if
 * none is cached. The window may be empty, and then serves this one access. Returns null if the
 * access is left out or the kernel has been stopped. */
cuw_cached_window *cuw_window_find(cuw_running *run, const cuw_memory_site *site,
                                   cuw_lane_access access);

/* Returns the part of a mapping that is the same in all of the site's windows. */
cuw_mapping cuw_mapping_of_site(const cuw_running *run, const cuw_memory_site *site);

/* Sets the access's space, and the variable or argument that its address comes from. */
void cuw_describe_access(const cuw_running *run, const cuw_memory_site *site,
                         cuw_thread_access *access);

#endif
