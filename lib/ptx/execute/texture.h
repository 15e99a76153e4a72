/* Describes a texture or surface object: where its texels lie, and how they are read. */
#ifndef CUW_PTX_EXECUTE_TEXTURE_H
#define CUW_PTX_EXECUTE_TEXTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t address;
    /* The sizes in texels, with 0 for a dimension that the texture lacks. With layers or a cubemap,
     * the depth counts the layers or the faces. */
    size_t width, height, depth;
    size_t pitch; /* The bytes from row to row. A layer has pitch * max(height, 1). */
    unsigned channels, channel_bytes;
    enum { CUW_TEXEL_SIGNED, CUW_TEXEL_UNSIGNED, CUW_TEXEL_FLOAT } kind;
    bool is_linear_memory; /* The texture is for tex1Dfetch, and has no filter or address mode. */
    bool is_layered, is_cubemap, is_seamless;
    bool reads_fractions; /* Integer texels are read as normalised floats. */
    bool has_normalized_coordinates, is_filtered, is_srgb;
    /* The address modes and the border colour are exactly as the program gave them. */
    enum {
        CUW_ADDRESS_WRAP,
        CUW_ADDRESS_CLAMP,
        CUW_ADDRESS_MIRROR,
        CUW_ADDRESS_BORDER
    } address_modes[3];
    float border[4];
} cuw_texture;

#endif
