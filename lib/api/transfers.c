/* The API's copies, fills and comparisons. */
#include "api/entry.h"
#include "check/compare.h"
#include "check/transfer.h"

static cuw_status submit(cuw_transfer *transfer, int direction, unsigned flags, cuw_stream stream,
                         const cuw_site *site) {
    cuw_call call;
    transfer->async = flags & CUW_ASYNC;
    transfer->stream = cuw_api_stream(transfer->async ? stream : NULL, site);
    if (cuw_api_begin(&call, transfer->is_fill ? "fill" : "copy", site) &&
        cuw_api_flags(&call, flags, CUW_ASYNC)) {
        if (cuw_transfer_direct(transfer, direction))
            cuw_check_transfers(&call, transfer, 1, NULL);
        else
            cuw_call_reject(&call, CUW_KIND_WRONG_DIRECTION, "%d is no direction", direction);
    }
    return cuw_api_end(&call);
}

cuw_status cuw_memcpy_2d_at(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                            size_t width, size_t height, int direction, unsigned flags,
                            cuw_stream stream, const cuw_site *site) {
    cuw_region to = cuw_region_2d((uintptr_t)dst, dst_pitch, width, height);
    cuw_region from = cuw_region_2d((uintptr_t)src, src_pitch, width, height);
    cuw_transfer copy = {.to = cuw_api_end_of(to, CUW_SIDE_ANY, site, 0),
                         .from = cuw_api_end_of(from, CUW_SIDE_ANY, site, 1)};
    return submit(&copy, direction, flags, stream, site);
}

cuw_status cuw_memcpy_at(void *dst, const void *src, size_t bytes, int direction, unsigned flags,
                         cuw_stream stream, const cuw_site *site) {
    return cuw_memcpy_2d_at(dst, bytes, src, bytes, bytes, 1, direction, flags, stream, site);
}

cuw_status cuw_memset_2d_at(void *ptr, size_t pitch, int value, size_t width, size_t height,
                            unsigned flags, cuw_stream stream, const cuw_site *site) {
    cuw_region to = cuw_region_2d((uintptr_t)ptr, pitch, width, height);
    cuw_transfer fill = {
        .to = cuw_api_end_of(to, CUW_SIDE_DEVICE, site, 0), .is_fill = true, .value = value};
    return submit(&fill, CUW_DEVICE_TO_DEVICE, flags, stream, site);
}

cuw_status cuw_memset_at(void *ptr, int value, size_t bytes, unsigned flags, cuw_stream stream,
                         const cuw_site *site) {
    return cuw_memset_2d_at(ptr, bytes, value, bytes, 1, flags, stream, site);
}

cuw_status cuw_compare_at(const void *a, const void *b, size_t bytes, unsigned flags,
                          size_t *first_difference, const cuw_site *site) {
    cuw_call call;
    bool sided = flags & CUW_HOST_AND_DEVICE, expect = flags & CUW_EXPECT;
    cuw_end ends[] = {cuw_api_end_of(cuw_region_linear((uintptr_t)a, bytes),
                                     sided ? CUW_SIDE_HOST : CUW_SIDE_ANY, site, 0),
                      cuw_api_end_of(cuw_region_linear((uintptr_t)b, bytes),
                                     sided ? CUW_SIDE_DEVICE : CUW_SIDE_ANY, site, 1)};
    size_t first = 0;
    if (cuw_api_begin(&call, "comparison", site) &&
        cuw_api_flags(&call, flags, CUW_EXPECT | CUW_HOST_AND_DEVICE) &&
        (expect || cuw_api_not_null(&call, first_difference, "the result")))
        first = cuw_check_compare(&call, ends, cuw_api_stream(NULL, site), expect);
    if (first_difference)
        *first_difference = first;
    return cuw_api_end(&call);
}
