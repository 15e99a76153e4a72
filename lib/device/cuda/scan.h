/* The backend's comparisons; device.h has their contract. */
#ifndef CUW_DEVICE_CUDA_SCAN_H
#define CUW_DEVICE_CUDA_SCAN_H

#include "device/device.h"

cuw_result cuw_cuda_stage(uint32_t context, int lane, void **stage);
cuw_result cuw_cuda_scan(uint32_t context, int lane, const cuw_scan *scan,
                         cuw_statistics_ *statistics);

#endif
