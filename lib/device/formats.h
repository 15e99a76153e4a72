/* The sizes of the formats of CUDA arrays and textures. This header needs the toolkit's cuda.h. */
#ifndef CUW_DEVICE_FORMATS_H
#define CUW_DEVICE_FORMATS_H

#include <cuda.h>

/* Returns 0 for the compressed, planar and normalised formats. */
static inline unsigned cuw_format_channel_bytes(CUarray_format format) {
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

#endif
