/* CUDA arrays. The handle of one is the address of its block. */
#include "entry/sim/captures.h"
#include "ops/allocate.h"
#include "ops/array.h"
#include "ops/free.h"
#include <string.h>

_Static_assert(sizeof(struct cudaChannelFormatDesc) == sizeof(cuw_array){0}.format,
               "it is kept there");

PROVIDED cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                       struct cudaExtent extent, unsigned flags) {
    if (!array || !desc || !extent.width || desc->x <= 0)
        return sim_answer(cudaErrorInvalidValue);
    if (desc->f > cudaChannelFormatKindFloat)
        return sim_unsupported("arrays in compressed, planar or normalised formats");
    if (sim_capture_check_unsafe())
        return cudaErrorStreamCaptureUnsupported;
    cuw_array made = {0,
                      (size_t)(desc->x + desc->y + desc->z + desc->w) / 8,
                      extent.width,
                      extent.height,
                      extent.depth,
                      .flags = flags};
    memcpy(made.format, desc, sizeof *desc);
    SIM_BEGIN(call);
    *array = cuw_check_allocate(&call, &(cuw_allocation_arguments){{CUW_SPACE_DEVICE},
                                                                   cuw_array_bytes(&made),
                                                                   .label = CUW_ARRAY_LABEL});
    made.base = (uintptr_t)*array;
    if (*array && !cuw_arrays_add(&call, *array, made)) {
        cuw_check_free(&call, &(cuw_free_arguments){*array});
        call.result = CUW_RESULT_NO_MEMORY;
    }
    return sim_end(&call);
}

PROVIDED cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                     size_t width, size_t height, unsigned flags) {
    return cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

PROVIDED cudaError_t cudaFreeArray(cudaArray_t array) {
    return cudaFree(array);
}

PROVIDED cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                                      unsigned *flags, cudaArray_t array) {
    cuw_array found;
    if (!cuw_arrays_find(array, &found))
        return sim_answer(cudaErrorInvalidResourceHandle);
    if (desc)
        memcpy(desc, found.format, sizeof *desc);
    if (extent)
        *extent = (struct cudaExtent){found.width, found.height, found.depth};
    if (flags)
        *flags = found.flags;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc,
                                        cudaArray_const_t array) {
    return cudaArrayGetInfo(desc, NULL, NULL, (cudaArray_t)array);
}
