/* Texture and surface objects. */
#include "driver/memory/memory.h"

typedef struct {
    cuw_sim_texture stored;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
} texture_object;

static CUresult describe_format(cuw_texture *texture, CUarray_format format, unsigned channels) {
    texture->channels = channels;
    texture->channel_bytes = cuw_format_channel_bytes(format);
    texture->kind = format >= CU_AD_FORMAT_HALF          ? CUW_TEXEL_FLOAT
                    : format >= CU_AD_FORMAT_SIGNED_INT8 ? CUW_TEXEL_SIGNED
                                                         : CUW_TEXEL_UNSIGNED;
    if (!texture->channel_bytes)
        return sim_unsupported("textures in compressed, planar or normalised formats");
    NEED(channels == 1 || channels == 2 || channels == 4);
    return CUDA_SUCCESS;
}

static size_t texel_bytes(const cuw_texture *texture) {
    return (size_t)texture->channels * texture->channel_bytes;
}

static CUresult describe_array(cuw_texture *texture, CUarray handle) {
    const sim_array *array;
    TRY(SIM_FIND(ARRAY, handle, &array));
    const CUDA_ARRAY3D_DESCRIPTOR *about = &array->about;
    *texture = (cuw_texture){array->stored.address,
                             about->Width,
                             about->Height,
                             about->Depth,
                             about->Width * array->element_bytes,
                             .is_layered = about->Flags & CUDA_ARRAY3D_LAYERED,
                             .is_cubemap = about->Flags & CUDA_ARRAY3D_CUBEMAP};
    return describe_format(texture, about->Format, about->NumChannels);
}

static bool is_aligned(size_t value, CUdevice_attribute alignment) {
    return value % (size_t)sim_attribute(alignment) == 0;
}

static CUresult describe_resource(cuw_texture *texture, const CUDA_RESOURCE_DESC *resource) {
    __auto_type rows = &resource->res.pitch2D;
    __auto_type line = &resource->res.linear;
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY)
        return describe_array(texture, resource->res.array.hArray);
    if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
        return sim_unsupported("mipmapped textures");
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        *texture = (cuw_texture){rows->devPtr, rows->width, rows->height, 0, rows->pitchInBytes};
        TRY(describe_format(texture, rows->format, rows->numChannels));
        NEED(rows->height &&
             is_aligned(texture->pitch, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT));
    } else {
        NEED(resource->resType == CU_RESOURCE_TYPE_LINEAR);
        *texture = (cuw_texture){line->devPtr, .is_linear_memory = true};
        TRY(describe_format(texture, line->format, line->numChannels));
        texture->width = line->sizeInBytes / texel_bytes(texture);
    }
    NEED(texture->address && is_aligned(texture->address, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT));
    return CUDA_SUCCESS;
}

static void describe_sampler(cuw_texture *texture, const CUDA_TEXTURE_DESC *sampler) {
    /* 32-bit integers are never read as normalised floats. */
    texture->reads_fractions = !(sampler->flags & CU_TRSF_READ_AS_INTEGER) &&
                               texture->kind != CUW_TEXEL_FLOAT && texture->channel_bytes < 4;
    texture->has_normalized_coordinates = sampler->flags & CU_TRSF_NORMALIZED_COORDINATES;
    texture->is_srgb = sampler->flags & CU_TRSF_SRGB;
    texture->is_seamless = sampler->flags & CU_TRSF_SEAMLESS_CUBEMAP;
    texture->is_filtered = sampler->filterMode == CU_TR_FILTER_MODE_LINEAR;
    _Static_assert((int)CUW_ADDRESS_BORDER == CU_TR_ADDRESS_MODE_BORDER &&
                       sizeof texture->address_modes == sizeof sampler->addressMode,
                   "the address modes are CUDA's");
    memcpy(texture->address_modes, sampler->addressMode, sizeof texture->address_modes);
    memcpy(texture->border, sampler->borderColor, sizeof texture->border);
}

static CUresult create(cuw_sim_type type, const CUDA_RESOURCE_DESC *resource,
                       const CUDA_TEXTURE_DESC *sampler, unsigned long long *handle) {
    cuw_texture texture;
    TRY(sim_need_context());
    NEED(handle && resource && sampler);
    TRY(describe_resource(&texture, resource));
    describe_sampler(&texture, sampler);
    texture_object *made = cuw_heap_alloc(sizeof *made);
    if (made)
        *made = (texture_object){{.texture = texture}, *resource, *sampler};
    if (!made || !cuw_sim_handles_add(&made->stored.object, type, 0, cuw_sim_current)) {
        cuw_heap_free(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *handle = made->stored.object.handle;
    return CUDA_SUCCESS;
}

/* This waits first, because running kernels may still use the object. */
static CUresult destroy(cuw_sim_type type, uint64_t handle) {
    texture_object *found;
    if (!handle)
        return CUDA_SUCCESS;
    sim_await(cuw_queues_of_device(cuw_sim_device()));
    TRY(sim_object_find(type, handle, &found));
    sim_object_destroy(found);
    return CUDA_SUCCESS;
}

static CUresult get_resource(cuw_sim_type type, uint64_t handle, CUDA_RESOURCE_DESC *resource) {
    const texture_object *found;
    TRY(sim_object_find(type, handle, &found));
    NEED(resource);
    *resource = found->resource;
    return CUDA_SUCCESS;
}

PROVIDE(cuTexObjectCreate)
(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc, const CUDA_TEXTURE_DESC *pTexDesc,
 const CUDA_RESOURCE_VIEW_DESC *pResViewDesc) {
    if (pResViewDesc)
        return sim_unsupported("textures with a resource view");
    return create(CUW_SIM_TEXTURE, pResDesc, pTexDesc, pTexObject);
}

PROVIDE(cuTexObjectDestroy)(CUtexObject texObject) {
    return destroy(CUW_SIM_TEXTURE, texObject);
}

PROVIDE(cuTexObjectGetResourceDesc)(CUDA_RESOURCE_DESC *pResDesc, CUtexObject texObject) {
    return get_resource(CUW_SIM_TEXTURE, texObject, pResDesc);
}

PROVIDE(cuTexObjectGetTextureDesc)(CUDA_TEXTURE_DESC *pTexDesc, CUtexObject texObject) {
    const texture_object *found;
    TRY(SIM_FIND(TEXTURE, texObject, &found));
    NEED(pTexDesc);
    *pTexDesc = found->sampler;
    return CUDA_SUCCESS;
}

PROVIDE(cuSurfObjectCreate)(CUsurfObject *pSurfObject, const CUDA_RESOURCE_DESC *pResDesc) {
    NEED(pResDesc && pResDesc->resType == CU_RESOURCE_TYPE_ARRAY);
    return create(CUW_SIM_SURFACE, pResDesc, &(CUDA_TEXTURE_DESC){.flags = CU_TRSF_READ_AS_INTEGER},
                  pSurfObject);
}

PROVIDE(cuSurfObjectDestroy)(CUsurfObject surfObject) {
    return destroy(CUW_SIM_SURFACE, surfObject);
}

PROVIDE(cuSurfObjectGetResourceDesc)(CUDA_RESOURCE_DESC *pResDesc, CUsurfObject surfObject) {
    return get_resource(CUW_SIM_SURFACE, surfObject, pResDesc);
}
