/* The events that operations send to the checkers. No lock is held while an event is emitted. Each
 * type's comment names the members of cuw_event that it sets. */
#ifndef CUW_CORE_EVENTS_H
#define CUW_CORE_EVENTS_H

#include "core/address.h"
#include "core/call.h"
#include "sync/copies.h"

typedef enum {
    CUW_EVENT_ALLOCATED,     /* Sets `block`. */
    CUW_EVENT_FREEING,       /* Sets `block`, which CUDA or the quarantine is about to get. */
    CUW_EVENT_FREED,         /* A free has returned, whether or not its block was known. */
    CUW_EVENT_ACCESS,        /* Sets `block` and `access`. */
    CUW_EVENT_COPY_BEGINS,   /* Sets `transfer`. It comes before the real call. */
    CUW_EVENT_COPY_RETURNED, /* Sets `transfer`. It comes whether or not the call succeeded. */
    /* Sets `copy`, for a copy that succeeded and was not captured. It follows the copy's
     * accesses. */
    CUW_EVENT_COPY_ENQUEUED,
    CUW_EVENT_LAUNCHED,       /* Sets `launch` and `footprint`. It follows the launch's accesses. */
    CUW_EVENT_GRAPH_LAUNCHED, /* A graph is launched on a GPU, where its kernels are not seen. */
    CUW_EVENT_KERNEL_SKIPPED, /* A dry run has skipped a kernel. */

    CUW_EVENT_ORDER_LEARNT,  /* The host knows, or may know, that more work has ended. */
    CUW_EVENT_WAITED,        /* Sets `idle`. One of the program's own waits has returned. */
    CUW_EVENT_DEVICE_FAILED, /* Sets `result`. */
    CUW_EVENT_CUDA_ENDING,   /* It comes before a reset, and before CUDA's shutdown at exit. */
    /* Sets `context`, whose blocks are still live. `call` is null if the end of the context went
     * unseen. */
    CUW_EVENT_CONTEXT_ENDED,
    CUW_EVENT_FORKED /* It comes in the child process. */
} cuw_event_type;

typedef struct {
    cuw_event_type type;
    cuw_call *call; /* The call that caused the event, or null. */
    const cuw_block *block;
    union {
        const cuw_access *access;
        const cuw_transfer *transfer;
        struct {
            const cuw_pending_copy *pending;
            const cuw_address_info *to, *from;
        } copy;
        const cuw_launch_record *launch;
        bool idle;
        cuw_result result;
        uint32_t context;
    };
    struct cuw_footprint *footprint; /* May be null. The race checker takes ownership of it. */
} cuw_event;

typedef void cuw_checker(const cuw_event *event);

/* The null-terminated list of checkers, which runtime/ sets once. */
extern cuw_checker *const *cuw_checkers;

CUW_SHARED void cuw_emit(const cuw_event *event);

#endif
