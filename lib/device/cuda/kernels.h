/* The backend's kernels. */
#ifndef CUW_DEVICE_CUDA_KERNELS_H
#define CUW_DEVICE_CUDA_KERNELS_H

#include "device/jobs.h"
#include "device/scan.h"
#include <cuda_runtime_api.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a job found, in a form that atomicMax can merge. Zero is nothing. */
typedef struct {
    unsigned long long first[2]; /* ~(index of the word << 16 | its low, and its high half) */
    unsigned long long end;      /* the offset just past the last wrong byte */
} cuw_verdict_of_job;

typedef struct {
    volatile unsigned ended; /* the turn of the last check that has */
    volatile unsigned corrupt;
} cuw_check_flags;

enum { CUW_PENDING_CHECKS = 512 };

/* A pending check tells of its end through its flags, since an event costs as much as a launch. */
typedef struct {
    unsigned slot; /* below CUW_PENDING_CHECKS; beyond, it does not tell */
    unsigned turn; /* counts the slot's checks */
} cuw_check_ticket;

/* The check takes (jobs, unsigned count, cuw_check_flags *, cuw_verdict_of_job *, ticket), with a
 * row of the grid for each job. Jobs travel as its argument if they fit, since reading host memory
 * takes longer: the three forms take an array of a few, one of CUW_QUEUED_JOBS, and a pointer. */
enum { CUW_CHECK_FORMS = 3, CUW_FEW_JOBS = 8, CUW_CHECK_THREADS = 256 };

/* The quick check takes (cuw_quick_jobs, volatile unsigned *ends, cuw_verdict_of_job *), with a
 * warp for each job. As its last act, each block of the grid writes one of these to its element of
 * `ends`.
 */
enum { CUW_QUICK_INTACT = 1, CUW_QUICK_CORRUPT = 2 };
enum { CUW_QUICK_WARPS = 8, CUW_QUICK_BLOCKS = CUW_QUEUED_JOBS / CUW_QUICK_WARPS };

typedef struct {
    uint32_t word;
    uint16_t bytes[CUW_QUEUED_JOBS];
    uintptr_t starts[CUW_QUEUED_JOBS];
} cuw_quick_jobs;

typedef struct {
    cudaFunction_t forms[CUW_CHECK_FORMS], quick;
    bool quick_waits; /* for the kernel before it, so that its launch may overlap that one's end */
} cuw_check_kernels;

/* Loading a kernel may wait for the device, so it is done while that is still idle. */
cudaError_t cuw_load_checks(cuw_check_kernels *kernels);

/* A scan takes (cuw_scan, cuw_scan_results *). Only blocks that saw a difference write a
 * statistics. */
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
