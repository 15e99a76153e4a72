/* A private copy of a device's memory, which is fetched a page at a time as a replay touches it. */
#ifndef CUW_OPS_REPLAY_VIEW_H
#define CUW_OPS_REPLAY_VIEW_H

#include "checkers/access/observer.h"

typedef struct {
    cuw_memory_view view; /* first, so that its address is ours */
    uint32_t context;
    bool is_alone; /* No other work may be running beside the launch. */
    /* With CUW_FOLLOWS_UNDEFINED, words that still hold the fill are marked in the shadow. */
    unsigned watches;
    bool has_refused_a_flag; /* A thread wanted to read a flag that others may be changing. */
    size_t pages_left;
    struct cuw_view_page *pages;
    struct cuw_view_allocation *allocations;
    struct cuw_view_slab *slabs;
} cuw_device_view;

/* The view is of the current context. */
cuw_device_view cuw_view_open(bool is_alone, unsigned watches);
/* Adds zeroed bytes that the device does not have, and returns their address, or 0. Sets where they
 * lie on the host. */
uintptr_t cuw_view_add(cuw_device_view *view, size_t bytes, void **host);
void cuw_view_close(cuw_device_view *view);

#endif
