/* The backend's table for reading and comparing device memory beside the program's work. */
#ifndef CUW_DEVICE_COMPARE_H
#define CUW_DEVICE_COMPARE_H

#include "device/device.h"
#include "device/scan.h"

typedef struct cuw_compare_table {
    cuw_result (*peek)(uint32_t context, uintptr_t address, void *into, size_t bytes);
    /* A lane is used by one thread at a time. Its stage has CUW_STAGE_BYTES for each array, and its
     * scan waits for the outcome and merges it into the statistics. */
    cuw_result (*stage)(uint32_t context, int lane, void **stage);
    /* Makes room on the device for the uploads of the first CUW_UPLOAD_LANES lanes. */
    cuw_result (*prepare_uploads)(uint32_t context);
    /* Queues a piece of pinned memory for the lane's next scan, and moves *at to where that will
     * lie. */
    cuw_result (*upload)(uint32_t context, int lane, uintptr_t *at, size_t bytes);
    cuw_result (*scan)(uint32_t context, int lane, const cuw_scan *scan,
                       cuw_statistics_ *statistics);
} cuw_compare_table;

extern const cuw_compare_table cuw_cuda_compare, cuw_sim_compare;

#endif
