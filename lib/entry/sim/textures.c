/* Texture objects over linear memory. */
#include "device/sim/queues.h"
#include "device/sim/services.h"
#include "entry/sim/sim.h"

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

PROVIDED cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                             const struct cudaResourceDesc *pResDesc,
                                             const struct cudaTextureDesc *pTexDesc,
                                             const struct cudaResourceViewDesc *pResViewDesc) {
    if (!pTexObject || !pResDesc || !pTexDesc)
        return sim_answer(cudaErrorInvalidValue);
    if (pResDesc->resType != cudaResourceTypeLinear &&
        (pResDesc->resType != cudaResourceTypePitch2D || pTexDesc->filterMode ||
         pTexDesc->normalizedCoords))
        return sim_unsupported(
            "textures that are filtered, have normalised coordinates or lie in arrays");
    cuw_texture texture = {.reads_fractions = pTexDesc->readMode == cudaReadModeNormalizedFloat,
                           .has_border = {pTexDesc->addressMode[0] == cudaAddressModeBorder,
                                          pTexDesc->addressMode[1] == cudaAddressModeBorder}};
    if (!describe(&texture, pResDesc))
        return sim_answer(cudaErrorInvalidValue);
    *pTexObject = cuw_sim_texture_create(&texture);
    return sim_answer(*pTexObject ? cudaSuccess : cudaErrorMemoryAllocation);
}

/* Kernels that are under way may still use it. */
PROVIDED cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
    cuw_queues_await(cuw_queues_of_device(cuw_sim_device));
    cuw_sim_texture_destroy(texObject);
    return sim_answer(cudaSuccess);
}
