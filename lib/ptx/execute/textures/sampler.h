/* The arithmetic of a GPU's texture unit. These functions touch no memory. */
#ifndef CUW_PTX_EXECUTE_TEXTURES_SAMPLER_H
#define CUW_PTX_EXECUTE_TEXTURES_SAMPLER_H

#include "ptx/execute/texture.h"

/* The kind of texture that an instruction expects. */
typedef struct {
    int dimensions; /* A cubemap has 2. */
    bool is_layered, is_cubemap, is_linear_memory;
} cuw_geometry;

typedef struct {
    cuw_geometry geometry;
    bool has_indices; /* The coordinates are integers, and not floats. */
    bool gathers;
    uint32_t coordinates[3], layer;
} cuw_texture_request;

enum { CUW_WHOLE_WEIGHT = 256, CUW_MOST_TEXELS = 8, CUW_FACES = 6 };

/* The texels that make up one result. An index into `texels` has a bit for each axis, with x
 * lowest. */
typedef struct {
    int count;
    bool is_filtered; /* This is also true of a gather. */
    struct cuw_texel {
        enum { CUW_IN_MEMORY, CUW_ON_BORDER, CUW_READS_ZERO } place;
        uint32_t weight; /* The weights of all the texels add up to CUW_WHOLE_WEIGHT. */
        size_t offset;   /* The offset in bytes, if the texel is in memory. */
    } texels[CUW_MOST_TEXELS];
} cuw_footprint;

/* sampler.c */
void cuw_footprint_find(const cuw_texture *texture, const cuw_texture_request *request,
                        cuw_footprint *footprint);

/* texels.c. Returns one channel of the result, given that channel's bits in each of the texels
 * that are in memory and have a weight. For the other texels those bits must be zero. */
uint32_t cuw_footprint_value(const cuw_texture *texture, const cuw_footprint *footprint,
                             unsigned channel, const uint32_t stored[CUW_MOST_TEXELS]);

static inline size_t cuw_texel_bytes(const cuw_texture *texture) {
    return (size_t)texture->channels * texture->channel_bytes;
}

static inline size_t cuw_texture_rows_in_layer(const cuw_texture *texture) {
    return texture->height ? texture->height : 1;
}

/* Returns the offset of a row in bytes. `slice` counts layers, faces or the third dimension. */
static inline size_t cuw_row_offset(const cuw_texture *texture, size_t row, size_t slice) {
    return (slice * cuw_texture_rows_in_layer(texture) + row) * texture->pitch;
}

#endif
