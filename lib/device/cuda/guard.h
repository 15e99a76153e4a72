/* The backend's patrols; device.h has their contract. */
#ifndef CUW_DEVICE_CUDA_GUARD_H
#define CUW_DEVICE_CUDA_GUARD_H

#include "device/cuda/kernels.h"
#include "device/device.h"

enum { CUW_TICKETS = 512 };

struct cuw_ticket {
    cuw_ticket *next; /* among the free ones */
    uint32_t context;
    cudaEvent_t event;
    bool is_glance; /* which needs no event */
    size_t count;
    struct cuw_slot *slot;
    struct {
        uintptr_t start;
        uint32_t word;
    } jobs[CUW_TICKET_JOBS];
};

typedef struct cuw_slot {
    _Alignas(64) _Atomic unsigned ends[CUW_GLANCE_BLOCKS];
    cuw_patrol_flags flags;
    cuw_verdict_of_job verdicts[CUW_TICKET_JOBS];
} cuw_slot;

/* A context's pinned memory, which its kernels read and write. */
typedef struct {
    cuw_patrol_flags flags;
    cuw_job jobs[CUW_PATROL_JOBS];
    cuw_verdict_of_job verdicts[CUW_PATROL_JOBS];
    cuw_slot slots[CUW_TICKETS];
} cuw_mailbox;

cuw_result cuw_cuda_patrol(uint32_t context, const cuw_job *jobs, size_t count, cuw_damage *damage);
cuw_result cuw_cuda_patrol_later(uint32_t context, cuw_stream stream, const cuw_ticket *after,
                                 const cuw_job *jobs, size_t count, cuw_ticket **ticket);
cuw_result cuw_cuda_glance_later(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                 size_t count, cuw_ticket **ticket);
cuw_result cuw_cuda_collect(cuw_ticket *ticket, bool wait, cuw_damage *damage);

#endif
