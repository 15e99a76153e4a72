/* Turns the sizes and strides of an operand into a region, which has at most three dimensions. */
#include "entry/preload/libraries/library.h"

static void sort_by_stride(library_dimension *dimensions, size_t count) {
    for (size_t i = 1; i < count; i++)
        for (size_t at = i; at && dimensions[at].stride < dimensions[at - 1].stride; at--) {
            library_dimension smaller = dimensions[at];
            dimensions[at] = dimensions[at - 1];
            dimensions[at - 1] = smaller;
        }
}

/* Extends the operand's region by one dimension. A region cannot describe a fourth dimension, nor
 * one whose elements overlap. In those cases it becomes one row, from the first byte to the
 * last. */
static void add_dimension(cuw_library_operand *operand, library_dimension next) {
    cuw_region *region = &operand->region;
    size_t span = cuw_region_span(region);
    if (region->layers > 1 && next.stride == cuw_bytes(region->slice, region->layers)) {
        region->layers = cuw_bytes(region->layers, next.count);
    } else if (region->layers == 1 && region->rows > 1 && next.stride == region->slice) {
        *region = cuw_region_2d(region->start, region->pitch, region->width,
                                cuw_bytes(region->rows, next.count));
    } else if (region->rows == 1 && next.stride > span) {
        *region = cuw_region_2d(region->start, next.stride, span, next.count);
    } else if (region->layers == 1 && region->rows > 1 && next.stride >= span) {
        region->layers = next.count;
        region->slice = next.stride;
    } else {
        operand->has_gaps |= region->rows > 1;
        *region =
            cuw_region_linear(region->start, cuw_add(span, cuw_bytes(next.count - 1, next.stride)));
    }
}

void library_set_extent(cuw_library_operand *operand, uintptr_t start, size_t element_bytes,
                        library_dimension *dimensions, size_t count) {
    operand->region = cuw_region_linear(start, element_bytes);
    sort_by_stride(dimensions, count);
    for (size_t i = 0; i < count; i++) {
        if (!dimensions[i].count) {
            operand->region = cuw_region_linear(start, 0);
            return;
        }
        if (dimensions[i].count > 1 && dimensions[i].stride)
            add_dimension(operand, dimensions[i]);
    }
    if (operand->has_gaps && operand->effect == CUW_OPERAND_IS_WRITTEN)
        operand->effect = CUW_OPERAND_MAY_BE_UPDATED;
}
