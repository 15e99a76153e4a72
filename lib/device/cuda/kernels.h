/* The arguments and results of the CUDA backend's own kernels. */
#ifndef CUW_DEVICE_CUDA_KERNELS_H
#define CUW_DEVICE_CUDA_KERNELS_H

#include "device/jobs.h"
#include "device/scan.h"
#include <cuda_runtime_api.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The corruption that a job found, in a form that atomicMax can merge. All zero means none. */
typedef struct {
    /* The first wrong word, as ~(its index << 16 | half of its value): [0] has the low half, and
     * [1] the high half. */
    unsigned long long first[2];
    unsigned long long end; /* The offset just past the last wrong byte. */
} cuw_job_result;

typedef struct {
    volatile unsigned ended; /* The `turn` of the last check that has finished. */
    volatile unsigned corrupt;
} cuw_check_flags;

enum { CUW_PENDING_CHECKS = 512 };

/* A queued check signals that it has finished through its flags, because recording an event costs
 * as much as a launch. */
typedef struct {
    unsigned slot; /* A check whose slot is CUW_PENDING_CHECKS or more does not signal. */
    unsigned turn; /* The number of checks that have used the slot, including this one. */
} cuw_check_ticket;

/* The check kernel takes (jobs, unsigned count, cuw_check_flags *, cuw_job_result *, ticket),
 * and uses one row of the grid for each job. Jobs are passed by value if they fit, because reading
 * host memory is slower. The kernel's three forms take an array of CUW_FEW_JOBS, an array of
 * CUW_QUEUED_JOBS, and a pointer. */
enum { CUW_CHECK_FORMS = 3, CUW_FEW_JOBS = 8, CUW_CHECK_THREADS = 256 };

/* The quick check kernel takes (cuw_quick_jobs, volatile unsigned *ends, cuw_job_result *), and
 * uses one warp for each job. Just before it exits, each thread block writes one of these values to
 * its element of `ends`. */
enum { CUW_QUICK_INTACT = 1, CUW_QUICK_CORRUPT = 2 };
enum { CUW_QUICK_WARPS = 8, CUW_QUICK_BLOCKS = CUW_QUEUED_JOBS / CUW_QUICK_WARPS };

typedef struct {
    uint32_t word;
    uint16_t bytes[CUW_QUEUED_JOBS];
    uintptr_t starts[CUW_QUEUED_JOBS];
} cuw_quick_jobs;

typedef struct {
    cudaFunction_t forms[CUW_CHECK_FORMS], quick;
    /* Whether the quick kernel itself waits for the preceding kernel, so that its launch may
     * overlap that kernel's end (programmatic dependent launch). */
    bool quick_waits;
} cuw_check_kernels;

/* Loading a kernel may wait for the device, so call this while the device is still idle. */
cudaError_t cuw_load_checks(cuw_check_kernels *kernels);

/* The scan kernel takes (cuw_scan, cuw_scan_results *). Only thread blocks that saw a difference
 * write their element of `statistics`. */
enum { CUW_SCAN_THREADS = 256, CUW_SCAN_BLOCKS = 2112 };

typedef struct {
    volatile unsigned any;
    cuw_statistics_ statistics[CUW_SCAN_BLOCKS];
} cuw_scan_results;

cudaError_t cuw_load_scan(cuw_type type, cudaFunction_t *kernel);

#ifdef __cplusplus
}
#endif

#endif
