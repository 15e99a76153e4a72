/* The calls for CUDA arrays. An array is stored in device memory, in rows without padding. */
#include "driver/graphs/captures.h"
#include "driver/memory/memory.h"

enum { FACES = 6 };

static bool is_within(size_t size, CUdevice_attribute limit) {
    return size <= (size_t)sim_attribute(limit);
}

static bool has_valid_shape(const CUDA_ARRAY3D_DESCRIPTOR *about) {
    size_t width = about->Width, height = about->Height, depth = about->Depth;
    bool is_layered = about->Flags & CUDA_ARRAY3D_LAYERED;
    if (about->Flags & CUDA_ARRAY3D_CUBEMAP)
        return width == height && (is_layered ? depth && depth % FACES == 0 : depth == FACES) &&
               is_within(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH);
    if (is_layered)
        return depth && is_within(depth, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS) &&
               is_within(cuw_max(width, height),
                         CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH);
    if (depth)
        return height &&
               is_within(cuw_max(width, height), CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH) &&
               is_within(depth, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE);
    return is_within(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH) &&
           is_within(height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT);
}

PROVIDE(cuArray3DCreate_v2)(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray) {
    static const cuw_memory memory = {CUW_SPACE_DEVICE, .has_own_range = true};
    const CUDA_ARRAY3D_DESCRIPTOR *about = pAllocateArray;
    void *address;
    TRY(sim_need_context());
    NEED(pHandle && about && about->Width && has_valid_shape(about));
    if (!cuw_format_channel_bytes(about->Format) ||
        about->Flags > 2 * CUDA_ARRAY3D_TEXTURE_GATHER - 1)
        return sim_unsupported(
            "arrays that are sparse, or in compressed, planar or normalised formats");
    NEED(about->NumChannels == 1 || about->NumChannels == 2 || about->NumChannels == 4);
    TRY(sim_capture_check_unsafe());
    size_t element_bytes = (size_t)cuw_format_channel_bytes(about->Format) * about->NumChannels;
    sim_array *made = sim_object_create(sizeof *made, CUW_SIM_ARRAY, cuw_sim_current);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (cuw_sim_backend.acquire(&memory,
                                element_bytes * about->Width * cuw_max(about->Height, 1) *
                                    cuw_max(about->Depth, 1),
                                &address)) {
        sim_object_destroy(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    made->stored.address = (uintptr_t)address;
    made->about = *about;
    made->element_bytes = element_bytes;
    *pHandle = sim_handle(made);
    return CUDA_SUCCESS;
}

PROVIDE(cuArrayCreate_v2)(CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *pAllocateArray) {
    const CUDA_ARRAY_DESCRIPTOR *flat = pAllocateArray;
    NEED(flat);
    return sim_cuArray3DCreate_v2(
        pHandle,
        &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format, flat->NumChannels});
}

PROVIDE(cuArrayDestroy)(CUarray hArray) {
    sim_array *array;
    TRY(SIM_FIND(ARRAY, hArray, &array));
    TRY(sim_capture_check_unsafe());
    void *address = (void *)array->stored.address;
    sim_object_destroy(array);
    sim_unlock();
    cuw_result status = cuw_sim_backend.release(&(cuw_memory){CUW_SPACE_DEVICE}, address);
    sim_lock();
    return (CUresult)status;
}

PROVIDE(cuArray3DGetDescriptor_v2)(CUDA_ARRAY3D_DESCRIPTOR *pArrayDescriptor, CUarray hArray) {
    const sim_array *array;
    TRY(SIM_FIND(ARRAY, hArray, &array));
    NEED(pArrayDescriptor);
    *pArrayDescriptor = array->about;
    return CUDA_SUCCESS;
}

PROVIDE(cuArrayGetDescriptor_v2)(CUDA_ARRAY_DESCRIPTOR *pArrayDescriptor, CUarray hArray) {
    CUDA_ARRAY3D_DESCRIPTOR about;
    TRY(sim_cuArray3DGetDescriptor_v2(&about, hArray));
    NEED(pArrayDescriptor && !about.Depth);
    *pArrayDescriptor =
        (CUDA_ARRAY_DESCRIPTOR){about.Width, about.Height, about.Format, about.NumChannels};
    return CUDA_SUCCESS;
}
