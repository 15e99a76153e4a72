/* Hooks of CUDA arrays and of virtual-memory mappings. */
#include "entry/preload/hook.h"
#include "ops/adopt.h"
#include "ops/array.h"
#include "ops/free.h"
#include "report/summary.h"
#include <cuda.h>

/* 0 for the compressed and planar formats. */
static size_t channel_bytes(CUarray_format format) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

/* The detail is the number of dimensions in its description. A mipmap counts as its first level. */
void hook_array_create(hooked *hook) {
    if (!cuw_call_outcome(&hook->call, hook_forward(hook)))
        return;
    const void *handle = *(const void **)hook->words[0];
    const CUDA_ARRAY_DESCRIPTOR *flat = (const CUDA_ARRAY_DESCRIPTOR *)hook->words[1];
    CUDA_ARRAY3D_DESCRIPTOR about =
        hook->detail == 3 ? *(const CUDA_ARRAY3D_DESCRIPTOR *)hook->words[1]
                          : (CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format,
                                                      flat->NumChannels};
    cuw_array array = {0, channel_bytes(about.Format) * about.NumChannels, about.Width,
                       about.Height, about.Depth};
    cuw_arrays_forget(handle);
    if (!array.element_bytes || !cuw_arrays_add(&hook->call, handle, array))
        cuw_count(CUW_COUNT_UNRECORDED);
}

/* Its handle may be that of an array of ours which has been freed. */
void hook_foreign_array(hooked *hook) {
    if (cuw_call_outcome(&hook->call, hook_forward(hook)))
        cuw_arrays_forget(*(const void **)hook->words[0]);
}

static cuw_result destroy(const void *hook, void *unused) {
    (void)unused;
    return hook_forward(hook);
}

void hook_array_destroy(hooked *hook) {
    cuw_array array;
    if (cuw_arrays_find((const void *)hook->words[0], &array))
        cuw_check_free(&hook->call, &(cuw_free_arguments){(void *)array.base, CUW_RELEASE_DEVICE,
                                                          .release = destroy, .arguments = hook});
    else
        hook_may_wait(hook);
}

void hook_map(hooked *hook) {
    CUmemAllocationProp memory = {0};
    if (!cuw_call_outcome(&hook->call, hook_forward(hook)))
        return;
    if (!HOOK_DRIVER(cuMemGetAllocationPropertiesFromHandle, &memory, hook->words[3]) &&
        memory.location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        cuw_check_adopt(&hook->call, CUW_ORIGIN_MAPPING, hook->words[0], hook->words[1],
                        memory.location.id, "");
    else
        cuw_count_unchecked("mappings of host or multicast memory");
}

/* The addresses stay reserved, so no other thread can be given them meanwhile. */
void hook_unmap(hooked *hook) {
    hook_may_wait(hook);
    if (!hook->call.result)
        cuw_check_adopted_freed(&hook->call, hook->words[0], hook->words[1]);
}
