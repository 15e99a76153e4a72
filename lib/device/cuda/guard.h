/* The pinned memory through which the red zone check kernels report to the host. */
#ifndef CUW_DEVICE_CUDA_GUARD_H
#define CUW_DEVICE_CUDA_GUARD_H

#include "device/cuda/kernels.h"
#include "device/device.h"

struct cuw_pending_check {
    cuw_pending_check *next; /* Links the context's unused checks. */
    uint32_t context;
    cuw_check_ticket ticket;
    uint64_t stream_id;
    bool is_quick;
    size_t count;
    struct cuw_slot *slot;
    struct {
        uintptr_t start;
        uint32_t word;
    } jobs[CUW_QUEUED_JOBS];
};

typedef struct cuw_slot {
    _Alignas(64) _Atomic unsigned ends[CUW_QUICK_BLOCKS];
    cuw_check_flags flags;
    cuw_job_result verdicts[CUW_QUEUED_JOBS];
} cuw_slot;

/* A context's pinned memory, which its kernels read and write. */
typedef struct {
    cuw_check_flags flags;
    cuw_job jobs[CUW_CHECK_JOBS];
    cuw_job_result verdicts[CUW_CHECK_JOBS];
    cuw_slot slots[CUW_PENDING_CHECKS];
} cuw_mailbox;

#endif
