/* The bytes that the source or the destination of a linear, 2D or 3D operation covers. */
#ifndef CUW_BASE_REGION_H
#define CUW_BASE_REGION_H

#include "base/base.h"

typedef struct {
    uintptr_t start;
    size_t width, rows, layers;
    size_t pitch, slice; /* The bytes from row to row, and from layer to layer. */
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

/* Returns the distance from the first byte to just past the last, or SIZE_MAX on overflow. */
static inline size_t cuw_region_span(const cuw_region *region) {
    if (cuw_region_empty(region))
        return 0;
    return cuw_add(cuw_add(cuw_bytes(region->layers - 1, region->slice),
                           cuw_bytes(region->rows - 1, region->pitch)),
                   region->width);
}

/* Returns the address of a row. `index` counts rows across all layers. */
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
    cuw_side side; /* Whether the caller says that this is host or device memory. */
    /* The object's size from the pointer on, if the compiler knows it; else SIZE_MAX. */
    size_t capacity;
    bool opaque; /* The operand is a CUDA array, which has no address. */
} cuw_operand;

static inline cuw_operand cuw_operand_of(cuw_region region, cuw_side side) {
    return (cuw_operand){region, side, SIZE_MAX, false};
}

/* Whether the regions share a byte. Regions whose rows only interleave do not. */
bool cuw_regions_overlap(const cuw_region *a, const cuw_region *b);

#endif
