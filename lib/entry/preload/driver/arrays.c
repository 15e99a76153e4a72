/* Hooks of CUDA arrays and of virtual-memory mappings. */
#include "base/kernel_mode.h"
#include "device/formats.h"
#include "device/sim/kernels/textures.h"
#include "entry/preload/driver/hook.h"
#include "ops/array.h"
#include "ops/memory/adopt.h"
#include "ops/memory/free.h"
#include "report/summary.h"
#include <cuda.h>

static void record(hooked *hook, CUarray handle, const CUDA_ARRAY3D_DESCRIPTOR *about) {
    cuw_array array = {!cuw_mode()->is_on_gpu ? cuw_sim_array_address(handle) : 0,
                       (size_t)cuw_format_channel_bytes(about->Format) * about->NumChannels,
                       about->Width, about->Height, about->Depth};
    cuw_arrays_forget(handle);
    if (!array.element_bytes || !cuw_arrays_add(&hook->call, handle, array))
        cuw_count(CUW_COUNT_UNRECORDED);
}

typedef struct HOOK_LAYOUT {
    CUarray *pHandle;
    const CUDA_ARRAY_DESCRIPTOR *pAllocateArray;
} create_2d_arguments;

void hook_array_create_2d(hooked *hook) {
    const create_2d_arguments *arguments = HOOK_ARGUMENTS(hook);
    const CUDA_ARRAY_DESCRIPTOR *flat = arguments->pAllocateArray;
    if (cuw_call_outcome(&hook->call, hook_forward(hook)))
        record(hook, *arguments->pHandle,
               &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format,
                                          flat->NumChannels});
}

typedef struct HOOK_LAYOUT {
    CUarray *pHandle;
    const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray;
} create_3d_arguments;

/* A mipmapped array is recorded with the size of its first level. */
void hook_array_create_3d(hooked *hook) {
    const create_3d_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (cuw_call_outcome(&hook->call, hook_forward(hook)))
        record(hook, *arguments->pHandle, arguments->pAllocateArray);
}

typedef struct HOOK_LAYOUT {
    CUarray *pArray;
} foreign_arguments;

/* Handles calls that return an array which we do not record. The driver may reuse the handle of a
 * freed array for it, so any record under that handle is dropped. */
void hook_foreign_array(hooked *hook) {
    const foreign_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (cuw_call_outcome(&hook->call, hook_forward(hook)))
        cuw_arrays_forget(*arguments->pArray);
}

static cuw_result destroy(const void *hook, void *unused) {
    (void)unused;
    return hook_forward(hook);
}

typedef struct HOOK_LAYOUT {
    CUarray hArray;
} destroy_arguments;

void hook_array_destroy(hooked *hook) {
    const destroy_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_array array;
    if (cuw_arrays_find(arguments->hArray, &array))
        cuw_check_free(&hook->call, &(cuw_free_arguments){(void *)array.base, CUW_RELEASE_DEVICE,
                                                          .release = destroy, .arguments = hook});
    else
        hook_may_wait(hook);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr ptr;
    size_t size, offset;
    CUmemGenericAllocationHandle handle;
} map_arguments;

void hook_map(hooked *hook) {
    const map_arguments *arguments = HOOK_ARGUMENTS(hook);
    CUmemAllocationProp memory = {0};
    if (!cuw_call_outcome(&hook->call, hook_forward(hook)))
        return;
    if (!HOOK_DRIVER(cuMemGetAllocationPropertiesFromHandle, &memory, arguments->handle) &&
        memory.location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        cuw_check_adopt(&hook->call, &(cuw_adoption){CUW_ORIGIN_MAPPING, arguments->ptr,
                                                     arguments->size, memory.location.id, ""});
    else
        cuw_count_unchecked("mappings of host or multicast memory");
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr ptr;
    size_t size;
} unmap_arguments;

/* The record can be updated after the real call: the addresses stay reserved, so no other thread
 * can be given them meanwhile. */
void hook_unmap(hooked *hook) {
    const unmap_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_may_wait(hook);
    if (!hook->call.result)
        cuw_check_adopted_freed(&hook->call, arguments->ptr, arguments->size);
}
