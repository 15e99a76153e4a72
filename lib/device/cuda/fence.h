/* Maps device memory with unmapped addresses on both sides. device/guard.h has the contract. */
#ifndef CUW_DEVICE_CUDA_FENCE_H
#define CUW_DEVICE_CUDA_FENCE_H

#include "device/device.h"

cuw_result cuw_cuda_fence_map(size_t bytes, uintptr_t *start);
void cuw_cuda_fence_unmap(uintptr_t start, size_t bytes);
void cuw_cuda_fence_release(uintptr_t start, size_t bytes);

#endif
