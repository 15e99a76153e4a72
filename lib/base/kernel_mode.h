/* The ways of running kernels. The options and the backend choose one for the whole process, and
 * only this file looks at the options `cpu` and `exact`. Other code asks for the property that it
 * needs. ops/launch/runners.c has the steps of a launch in each mode. */
#ifndef CUW_BASE_KERNEL_MODE_H
#define CUW_BASE_KERNEL_MODE_H

#include "base/base.h"

typedef enum {
    CUW_KERNELS_SKIPPED,
    CUW_KERNELS_NATIVE,
    CUW_KERNELS_REPLAYED,
    CUW_KERNELS_INSTRUMENTED,
    CUW_KERNELS_INSTRUMENTED_AND_REPLAYED,
    CUW_KERNELS_ON_CPU,
    CUW_KERNEL_MODES
} cuw_kernel_mode_id;

typedef struct {
    cuw_kernel_mode_id id;
    bool runs_kernels;
    /* The checks know only what a GPU tells them. Otherwise they can look into the simulator. */
    bool is_on_gpu;
    bool replays;     /* The executor runs a few blocks of some launches before the GPU does. */
    bool instruments; /* Kernels are compiled from PTX that has been rewritten with checks. */
    /* The executor runs every block, so the checks see each access and know each whole footprint.
     */
    bool sees_every_access;
    bool checks_every_bound;  /* No overrun in a kernel has to be found by a red zone. */
    const char *summary_note; /* A remark for the end of the summary, or null. */
} cuw_kernel_mode;

/* Returns the process's mode. The options must have been read. Until the backend has been chosen,
 * it assumes that there is no GPU. */
CUW_SHARED const cuw_kernel_mode *cuw_mode(void);

#endif
