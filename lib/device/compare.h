/* The backend's functions for reading and comparing device memory. They do not wait for the
 * program's streams. */
#ifndef CUW_DEVICE_COMPARE_H
#define CUW_DEVICE_COMPARE_H

#include "device/device.h"
#include "device/scan.h"

typedef struct cuw_compare_table {
    cuw_result (*peek)(uint32_t context, uintptr_t address, void *into, size_t bytes);
    /* A lane is a set of resources for comparing, which one thread uses at a time. `stage` sets a
     * pointer to the lane's staging buffer, which has CUW_STAGE_BYTES for each of the two
     * arrays. */
    cuw_result (*stage)(uint32_t context, int lane, void **stage);
    /* Allocates the device buffers for the uploads of the first CUW_UPLOAD_LANES lanes. */
    cuw_result (*prepare_uploads)(uint32_t context);
    /* Queues an upload of the pinned memory at *at for the lane's next scan, and changes *at to the
     * address of the uploaded copy. */
    cuw_result (*upload)(uint32_t context, int lane, uintptr_t *at, size_t bytes);
    /* Compares one piece, waits for the outcome, and merges it into the statistics. */
    cuw_result (*scan)(uint32_t context, int lane, const cuw_scan *scan,
                       cuw_statistics_ *statistics);
} cuw_compare_table;

extern const cuw_compare_table cuw_cuda_compare, cuw_sim_compare;

#endif
