/* The bytes that one end of a linear, 2D or 3D operation touches. */
#ifndef CUW_BASE_REGION_H
#define CUW_BASE_REGION_H

#include "base/base.h"

typedef struct {
    uintptr_t start;
    size_t width, rows, layers;
    size_t pitch, slice; /* bytes from row to row, and from layer to layer */
} cuw_region;

static inline cuw_region cuw_region_2d(uintptr_t start, size_t pitch, size_t width, size_t rows) {
    return (cuw_region){start, width, rows, 1, pitch, cuw_bytes(pitch, rows)};
}

/* `height` is the number of rows in a layer of the whole array. */
static inline cuw_region cuw_region_3d(uintptr_t start, size_t pitch, size_t height, size_t width,
                                       size_t rows, size_t layers) {
    return (cuw_region){start, width, rows, layers, pitch, cuw_bytes(pitch, height)};
}

static inline cuw_region cuw_region_linear(uintptr_t start, size_t bytes) {
    return (cuw_region){start, bytes, 1, 1, bytes, bytes};
}

static inline bool cuw_region_empty(const cuw_region *region) {
    return !region->width || !region->rows || !region->layers;
}

/* From the first byte to just past the last; SIZE_MAX if that overflows. */
static inline size_t cuw_region_span(const cuw_region *region) {
    if (cuw_region_empty(region))
        return 0;
    return cuw_add(cuw_add(cuw_bytes(region->layers - 1, region->slice),
                           cuw_bytes(region->rows - 1, region->pitch)),
                   region->width);
}

/* The start of a row, counting through all layers. */
static inline uintptr_t cuw_region_row(const cuw_region *region, size_t index) {
    return region->start + index / region->rows * region->slice +
           index % region->rows * region->pitch;
}

/* Whether the region has no gaps between its rows. */
static inline bool cuw_region_solid(const cuw_region *region) {
    return cuw_region_span(region) == region->width * region->rows * region->layers;
}

typedef struct {
    cuw_region region;
    cuw_side side;   /* as the caller states it */
    size_t capacity; /* what the caller's compiler knows to lie behind the pointer, or SIZE_MAX */
    bool opaque;     /* a CUDA array, which has no address */
} cuw_operand;

static inline cuw_operand cuw_operand_of(cuw_region region, cuw_side side) {
    return (cuw_operand){region, side, SIZE_MAX, false};
}

/* Whether the two share a byte. Rows that only interleave do not. */
bool cuw_regions_overlap(const cuw_region *a, const cuw_region *b);

#endif
