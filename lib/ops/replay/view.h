/* A private copy of device memory, in which a replay reads and writes.
 *
 * When the executor first touches an address, the view asks the driver which allocation contains
 * it, and copies the surrounding 32 KiB page of that allocation to the host. Later accesses to the
 * page use the copy, which is never written back. An access is refused, and its thread block stops,
 * if the replay has used up its budget of pages, or if it reads a flag that the host or another
 * kernel may be changing. */
#ifndef CUW_OPS_REPLAY_VIEW_H
#define CUW_OPS_REPLAY_VIEW_H

#include "checkers/access/observer.h"

typedef struct {
    cuw_memory_view view; /* Must be first, because its address is cast to this type. */
    uint32_t context;
    bool is_alone; /* No other work can run concurrently with the launch. */
    /* With CUW_FOLLOWS_UNDEFINED, words that still hold the fill are marked in the shadow. */
    unsigned watches;
    bool has_refused_a_flag; /* A read of a flag that others may be changing was refused. */
    size_t pages_left;
    struct cuw_view_page *pages;
    struct cuw_view_allocation *allocations;
    struct cuw_view_slab *slabs;
} cuw_device_view;

/* Returns an empty view of the current context's memory. */
cuw_device_view cuw_view_open(bool is_alone, unsigned watches);
/* Adds zeroed memory that exists only in the view. Returns its device address, or 0 on failure, and
 * sets `host` to its host address. */
uintptr_t cuw_view_add(cuw_device_view *view, size_t bytes, void **host);
void cuw_view_close(cuw_device_view *view);

#endif
