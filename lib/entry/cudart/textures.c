/* Texture and surface objects. */
#include "entry/cudart/cudart.h"

/* Converts a resource description for the driver, and sets *format to the format of its texels. */
static cudaError_t driver_resource(const struct cudaResourceDesc *given,
                                   CUDA_RESOURCE_DESC *resource,
                                   struct cudaChannelFormatDesc *format) {
    CUDA_ARRAY3D_DESCRIPTOR about;
    NEED(given);
    *resource = (CUDA_RESOURCE_DESC){(CUresourcetype)given->resType};
    __auto_type line = &resource->res.linear;
    __auto_type rows = &resource->res.pitch2D;
    switch (given->resType) {
    case cudaResourceTypeArray:
        resource->res.array.hArray = (CUarray)given->res.array.array;
        TRY(cuArray3DGetDescriptor_v2(&about, resource->res.array.hArray));
        *format = rt_runtime_format(about.Format, about.NumChannels);
        return cudaSuccess;
    case cudaResourceTypeLinear:
        line->devPtr = (CUdeviceptr)given->res.linear.devPtr;
        line->sizeInBytes = given->res.linear.sizeInBytes;
        *format = given->res.linear.desc;
        return rt_driver_format(format, &line->format, &line->numChannels);
    case cudaResourceTypePitch2D:
        rows->devPtr = (CUdeviceptr)given->res.pitch2D.devPtr;
        rows->width = given->res.pitch2D.width;
        rows->height = given->res.pitch2D.height;
        rows->pitchInBytes = given->res.pitch2D.pitchInBytes;
        *format = given->res.pitch2D.desc;
        return rt_driver_format(format, &rows->format, &rows->numChannels);
    default:
        return given->resType == cudaResourceTypeMipmappedArray
                   ? rt_unsupported("mipmapped textures")
                   : cudaErrorInvalidValue;
    }
}

static struct cudaResourceDesc runtime_resource(const CUDA_RESOURCE_DESC *resource) {
    __auto_type line = &resource->res.linear;
    __auto_type rows = &resource->res.pitch2D;
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY)
        return (struct cudaResourceDesc){cudaResourceTypeArray,
                                         .res.array = {(cudaArray_t)resource->res.array.hArray}};
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR)
        return (struct cudaResourceDesc){
            cudaResourceTypeLinear,
            .res.linear = {(void *)line->devPtr, rt_runtime_format(line->format, line->numChannels),
                           line->sizeInBytes}};
    return (struct cudaResourceDesc){
        cudaResourceTypePitch2D,
        .res.pitch2D = {(void *)rows->devPtr, rt_runtime_format(rows->format, rows->numChannels),
                        rows->width, rows->height, rows->pitchInBytes}};
}

static cudaError_t driver_sampler(const struct cudaTextureDesc *given,
                                  struct cudaChannelFormatDesc format, bool is_linear_memory,
                                  CUDA_TEXTURE_DESC *sampler) {
    NEED(given);
    bool is_integer = format.f != cudaChannelFormatKindFloat,
         reads_fractions = given->readMode == cudaReadModeNormalizedFloat;
    if (reads_fractions && (!is_integer || format.x == 32))
        return cudaErrorInvalidNormSetting;
    if (is_integer && !reads_fractions && given->filterMode == cudaFilterModeLinear &&
        !is_linear_memory)
        return cudaErrorInvalidFilterSetting;
    *sampler = (CUDA_TEXTURE_DESC){
        .filterMode = (CUfilter_mode)given->filterMode,
        .flags = (reads_fractions ? 0 : CU_TRSF_READ_AS_INTEGER) |
                 (given->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                 (given->sRGB ? CU_TRSF_SRGB : 0) |
                 (given->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0U),
        .maxAnisotropy = given->maxAnisotropy};
    memcpy(sampler->addressMode, given->addressMode, sizeof given->addressMode);
    memcpy(sampler->borderColor, given->borderColor, sizeof given->borderColor);
    return cudaSuccess;
}

PROVIDE(cudaCreateTextureObject)
(cudaTextureObject_t *pTexObject, const struct cudaResourceDesc *pResDesc,
 const struct cudaTextureDesc *pTexDesc, const struct cudaResourceViewDesc *pResViewDesc) {
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    struct cudaChannelFormatDesc format;
    TRY(driver_resource(pResDesc, &resource, &format));
    TRY(driver_sampler(pTexDesc, format, resource.resType == CU_RESOURCE_TYPE_LINEAR, &sampler));
    return STATUS(cuTexObjectCreate(pTexObject, &resource, &sampler,
                                    (const CUDA_RESOURCE_VIEW_DESC *)pResViewDesc));
}

PROVIDE(cudaCreateSurfaceObject)
(cudaSurfaceObject_t *pSurfObject, const struct cudaResourceDesc *pResDesc) {
    CUDA_RESOURCE_DESC resource;
    struct cudaChannelFormatDesc format;
    TRY(driver_resource(pResDesc, &resource, &format));
    return STATUS(cuSurfObjectCreate(pSurfObject, &resource));
}

static cudaError_t get_resource(__typeof__(cuTexObjectGetResourceDesc) *get,
                                struct cudaResourceDesc *answer, CUtexObject object) {
    CUDA_RESOURCE_DESC resource;
    NEED(answer);
    TRY(get(&resource, object));
    *answer = runtime_resource(&resource);
    return cudaSuccess;
}

PROVIDE(cudaGetTextureObjectResourceDesc)
(struct cudaResourceDesc *pResDesc, cudaTextureObject_t texObject) {
    return get_resource(cuTexObjectGetResourceDesc, pResDesc, texObject);
}

PROVIDE(cudaGetSurfaceObjectResourceDesc)
(struct cudaResourceDesc *pResDesc, cudaSurfaceObject_t surfObject) {
    return get_resource(cuSurfObjectGetResourceDesc, pResDesc, surfObject);
}

PROVIDE(cudaGetTextureObjectTextureDesc)
(struct cudaTextureDesc *pTexDesc, cudaTextureObject_t texObject) {
    CUDA_TEXTURE_DESC sampler;
    NEED(pTexDesc);
    TRY(cuTexObjectGetTextureDesc(&sampler, texObject));
    *pTexDesc = (struct cudaTextureDesc){
        .filterMode = (enum cudaTextureFilterMode)sampler.filterMode,
        .readMode = sampler.flags & CU_TRSF_READ_AS_INTEGER ? cudaReadModeElementType
                                                            : cudaReadModeNormalizedFloat,
        .sRGB = (sampler.flags & CU_TRSF_SRGB) != 0,
        .normalizedCoords = (sampler.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0,
        .maxAnisotropy = sampler.maxAnisotropy,
        .seamlessCubemap = (sampler.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0};
    memcpy(pTexDesc->addressMode, sampler.addressMode, sizeof sampler.addressMode);
    memcpy(pTexDesc->borderColor, sampler.borderColor, sizeof sampler.borderColor);
    return cudaSuccess;
}

PROVIDE(cudaDeviceGetTexture1DLinearMaxWidth)
(size_t *maxWidthInElements, const struct cudaChannelFormatDesc *fmtDesc, int device) {
    CUarray_format format;
    unsigned channels;
    TRY(rt_driver_format(fmtDesc, &format, &channels));
    return STATUS(cuDeviceGetTexture1DLinearMaxWidth(maxWidthInElements, format, channels, device));
}
