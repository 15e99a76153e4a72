/* The API's copies and fills. */
#include "entry/api/entry.h"
#include "ops/copy.h"
#include "ops/pair.h"

static cuw_status submit(cuw_transfer *transfer, int direction, unsigned flags, cuw_stream stream,
                         const cuw_site *site) {
    cuw_call call;
    transfer->async = flags & CUW_ASYNC;
    transfer->stream = cuw_api_stream(transfer->async ? stream : NULL, site);
    if (cuw_api_begin(&call, transfer->is_fill ? "fill" : "copy", site) &&
        cuw_api_flags(&call, flags, CUW_ASYNC)) {
        if (cuw_transfer_set_direction(transfer, direction))
            cuw_check_transfers(&call, transfer, 1, NULL);
        else
            cuw_call_reject(&call, CUW_KIND_WRONG_DIRECTION, "%d is not a direction of a copy",
                            direction);
    }
    return cuw_api_end(&call);
}

cuw_status cuw_memcpy_2d_at(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                            size_t width, size_t height, int direction, unsigned flags,
                            cuw_stream stream, const cuw_site *site) {
    cuw_region to = cuw_region_2d((uintptr_t)dst, dst_pitch, width, height);
    cuw_region from = cuw_region_2d((uintptr_t)src, src_pitch, width, height);
    cuw_transfer copy = {.to = cuw_api_operand(to, CUW_SIDE_ANY, site, 0),
                         .from = cuw_api_operand(from, CUW_SIDE_ANY, site, 1)};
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
        .to = cuw_api_operand(to, CUW_SIDE_DEVICE, site, 0), .is_fill = true, .value = value};
    return submit(&fill, CUW_DEVICE_TO_DEVICE, flags, stream, site);
}

cuw_status cuw_memset_at(void *ptr, int value, size_t bytes, unsigned flags, cuw_stream stream,
                         const cuw_site *site) {
    return cuw_memset_2d_at(ptr, bytes, value, bytes, 1, flags, stream, site);
}

cuw_status cuw_pair_at(const void *host, const void *device, size_t bytes, const cuw_site *site) {
    cuw_call call;
    cuw_operand sides[] = {
        cuw_api_operand(cuw_region_linear((uintptr_t)host, bytes), CUW_SIDE_HOST, site, 0),
        cuw_api_operand(cuw_region_linear((uintptr_t)device, bytes), CUW_SIDE_DEVICE, site, 1)};
    if (cuw_api_begin(&call, "cuw_pair", site))
        cuw_check_pair(&call, &sides[0], &sides[1]);
    return cuw_api_end(&call);
}
