/* Texture objects over linear memory and arrays. */
#include "base/options.h"
#include "device/sim/queues.h"
#include "device/sim/services.h"
#include "entry/sim/sim.h"
#include "ops/array.h"

PROVIDED struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                            enum cudaChannelFormatKind f) {
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

static bool set_format(cuw_texture *texture, const struct cudaChannelFormatDesc *format) {
    texture->channels = format->w ? 4 : format->y ? 2 : 1;
    texture->channel_bytes = (unsigned)format->x / 8;
    texture->kind = format->f == cudaChannelFormatKindFloat    ? CUW_TEXEL_FLOAT
                    : format->f == cudaChannelFormatKindSigned ? CUW_TEXEL_SIGNED
                                                               : CUW_TEXEL_UNSIGNED;
    return format->f <= cudaChannelFormatKindFloat &&
           (format->x == 8 || format->x == 16 || format->x == 32) &&
           format->y + format->z + format->w == format->x * (int)(texture->channels - 1);
}

static bool describe(cuw_texture *texture, const struct cudaResourceDesc *memory) {
    enum { ALIGNMENT = 512 };
    bool is_pitched = memory->resType == cudaResourceTypePitch2D;
    if (!set_format(texture, is_pitched ? &memory->res.pitch2D.desc : &memory->res.linear.desc))
        return false;
    texture->address =
        (uintptr_t)(is_pitched ? memory->res.pitch2D.devPtr : memory->res.linear.devPtr);
    texture->width =
        is_pitched ? memory->res.pitch2D.width
                   : memory->res.linear.sizeInBytes / texture->channels / texture->channel_bytes;
    texture->height = is_pitched ? memory->res.pitch2D.height : 0;
    texture->pitch = is_pitched ? memory->res.pitch2D.pitchInBytes : 0;
    return texture->address && texture->address % ALIGNMENT == 0 && texture->width;
}

/* Describes a known array's first layer as pitched memory. Returns whether that is all of it. */
static bool flatten(struct cudaResourceDesc *memory) {
    cuw_array array;
    struct cudaChannelFormatDesc format;
    if (!cuw_arrays_find(memory->res.array.array, &array) ||
        cudaGetChannelDesc(&format, memory->res.array.array))
        return false;
    *memory = (struct cudaResourceDesc){cudaResourceTypePitch2D,
                                        .res.pitch2D = {(void *)array.base, format, array.width,
                                                        cuw_max(array.height, 1),
                                                        array.width * array.element_bytes}};
    return !array.depth;
}

PROVIDED cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                             const struct cudaResourceDesc *pResDesc,
                                             const struct cudaTextureDesc *pTexDesc,
                                             const struct cudaResourceViewDesc *pResViewDesc) {
    if (!pTexObject || !pResDesc || !pTexDesc)
        return sim_answer(cudaErrorInvalidValue);
    struct cudaResourceDesc memory = *pResDesc;
    bool is_flat = memory.resType != cudaResourceTypeArray || flatten(&memory);
    if (memory.resType == cudaResourceTypeMipmappedArray ||
        (cuw_options.cpu && memory.resType == cudaResourceTypePitch2D &&
         (!is_flat || pTexDesc->filterMode || pTexDesc->normalizedCoords)))
        return sim_unsupported(
            "textures that are filtered, or have normalised coordinates, layers or mipmaps");
    cuw_texture texture = {
        .reads_fractions = pTexDesc->readMode == cudaReadModeNormalizedFloat,
        .address_modes = {(int)pTexDesc->addressMode[0], (int)pTexDesc->addressMode[1]}};
    if (memory.resType == cudaResourceTypeArray || !describe(&texture, &memory))
        return sim_answer(cudaErrorInvalidValue);
    *pTexObject = cuw_sim_texture_create(&texture);
    return sim_answer_handle(*pTexObject ? cudaSuccess : cudaErrorMemoryAllocation,
                             CUW_HANDLE_TEXTURE, pTexObject);
}

/* Kernels that are under way may still use it. */
PROVIDED cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
    cuw_queues_await(cuw_queues_of_device(cuw_sim_device));
    cuw_handles_destroyed(CUW_HANDLE_TEXTURE, texObject);
    cuw_sim_texture_destroy(texObject);
    return sim_answer(cudaSuccess);
}
