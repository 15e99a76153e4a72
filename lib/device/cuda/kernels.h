/* The backend's kernels. Each function launches one and returns the runtime's status. */
#ifndef CUW_DEVICE_CUDA_KERNELS_H
#define CUW_DEVICE_CUDA_KERNELS_H

#include "device/patrol.h"
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a job found, in a form that atomicMax can merge. Zero is nothing. */
typedef struct {
    unsigned long long first; /* ~(index of the word << 32 | the word) */
    unsigned long long end;   /* the offset just past the last wrong byte */
} cuw_verdict_of_job;

typedef struct {
    volatile unsigned started; /* so the work before it in the stream ended without a fault */
    volatile unsigned damaged;
} cuw_patrol_flags;

/* Loading a kernel may wait for the device, so it is done while that is still idle. */
cudaError_t cuw_load_patrol(void);

/* With more than CUW_TICKET_JOBS jobs, the device must be able to read them. */
cudaError_t cuw_launch_patrol(const cuw_job *jobs, size_t count, cuw_patrol_flags *flags,
                              cuw_verdict_of_job *verdicts, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
