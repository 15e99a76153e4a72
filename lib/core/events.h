/* What the operations tell the checkers. Events are emitted under no lock. */
#ifndef CUW_CORE_EVENTS_H
#define CUW_CORE_EVENTS_H

#include "core/address.h"
#include "core/call.h"
#include "sync/copies.h"

typedef enum {
    CUW_EVENT_ALLOCATED,     /* block */
    CUW_EVENT_FREEING,       /* block, before CUDA or the quarantine gets it */
    CUW_EVENT_FREED,         /* the call has returned, whether or not it knew the block */
    CUW_EVENT_ACCESS,        /* block, access */
    CUW_EVENT_COPY_BEGINS,   /* transfer, before the real call */
    CUW_EVENT_COPY_RETURNED, /* transfer, whatever the outcome */
    CUW_EVENT_COPY_ENQUEUED, /* copy, which has succeeded and is not captured; after its accesses */
    CUW_EVENT_LAUNCHED,      /* launch, after its accesses; footprint */
    CUW_EVENT_GRAPH_LAUNCHED, /* on a GPU, where its kernels are not seen */
    CUW_EVENT_KERNEL_SKIPPED, /* in a dry run */

    CUW_EVENT_ORDER_LEARNT,  /* the host knows, or may know, of more work that has ended */
    CUW_EVENT_WAITED,        /* idle; the program's own wait has returned */
    CUW_EVENT_DEVICE_FAILED, /* result */
    CUW_EVENT_CUDA_ENDING,   /* before a reset, and before CUDA's shutdown at exit */
    CUW_EVENT_CONTEXT_ENDED, /* context; its blocks are still live. No call if it went unseen. */
    CUW_EVENT_FORKED         /* in the child */
} cuw_event_type;

typedef struct {
    cuw_event_type type;
    cuw_call *call; /* or null */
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
    struct cuw_footprint *footprint; /* or null. The race checker takes it over. */
} cuw_event;

typedef void cuw_checker(const cuw_event *event);

/* Set once, by runtime/. Ends with null. */
extern cuw_checker *const *cuw_checkers;

CUW_SHARED void cuw_emit(const cuw_event *event);

#endif
