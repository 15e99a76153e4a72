/* Tests whether two strided regions overlap. Each row of the region with fewer rows is tested
 * against the other region, where division finds the first layer and row that it could touch. */
#include "base/region.h"

/* Given `count` runs of `length` bytes that start `stride` apart, returns the index of the first
 * run that ends after `offset`. The result is at least `count` if there is none. */
static size_t first_run_after(size_t offset, size_t length, size_t stride, size_t count) {
    if (offset < length)
        return 0;
    return count == 1 || !stride ? count : (offset - length) / stride + 1;
}

static bool touches(const cuw_region *region, uintptr_t from, uintptr_t to) {
    size_t layer_span = (region->rows - 1) * region->pitch + region->width;
    size_t offset = from > region->start ? from - region->start : 0;
    size_t layer = first_run_after(offset, layer_span, region->slice, region->layers);
    for (; layer < region->layers; layer++) {
        uintptr_t start = region->start + layer * region->slice;
        if (start >= to)
            break;
        offset = from > start ? from - start : 0;
        size_t row = first_run_after(offset, region->width, region->pitch, region->rows);
        if (row < region->rows && start + row * region->pitch < to)
            return true;
    }
    return false;
}

/* A shortcut for halo exchanges, which copy between columns of one array. It proves that two
 * regions are disjoint without visiting their rows. */
static bool in_different_columns(const cuw_region *low, const cuw_region *high) {
    size_t pitch = low->pitch;
    if (!pitch || high->pitch != pitch || low->slice % pitch || high->slice % pitch)
        return false;
    size_t shift = (high->start - low->start) % pitch;
    return shift >= low->width && shift + high->width <= pitch;
}

bool cuw_regions_overlap(const cuw_region *a, const cuw_region *b) {
    const cuw_region *low = a->start <= b->start ? a : b, *high = low == a ? b : a;
    if (cuw_region_empty(high) || high->start - low->start >= cuw_region_span(low) ||
        in_different_columns(low, high))
        return false;
    const cuw_region *few = a->rows * a->layers <= b->rows * b->layers ? a : b;
    for (size_t row = 0; row < few->rows * few->layers; row++) {
        uintptr_t start = cuw_region_row(few, row);
        if (touches(few == a ? b : a, start, start + few->width))
            return true;
    }
    return false;
}
