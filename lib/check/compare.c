#include "check/compare.h"
#include "base/heap.h"
#include "check/describe.h"
#include "check/transfer.h"
#include "check/waits.h"
#include "report/summary.h"

#define STAGE (2 * CUW_MIB)

typedef struct {
    size_t offset;
    unsigned char bytes[2];
} difference;

/* Points *bytes at a part of the range, which is first brought into `stage` if on the device. */
static cuw_result view(const cuw_place *place, cuw_region part, cuw_stream stream,
                       unsigned char *stage, const unsigned char **bytes) {
    cuw_space space = cuw_place_space(place);
    bool on_host = space == CUW_SPACE_PAGEABLE || space == CUW_SPACE_PINNED;
    *bytes = on_host ? (const unsigned char *)part.start : stage;
    cuw_transfer download = {
        .to = cuw_end_of(cuw_region_linear((uintptr_t)stage, part.width), CUW_SIDE_ANY),
        .from = cuw_end_of(part, CUW_SIDE_ANY),
        .stream = stream};
    return on_host ? CUW_RESULT_OK : cuw_device->transfer(&download);
}

static cuw_result scan(const cuw_end ends[2], const cuw_place places[2], cuw_stream stream,
                       difference *first) {
    size_t total = ends[0].region.width, step = cuw_min(total, STAGE);
    unsigned char *stages = cuw_heap_alloc(2 * step);
    cuw_result result = stages ? CUW_RESULT_OK : CUW_RESULT_NO_MEMORY;
    first->offset = total;
    for (size_t at = 0; !result && at < first->offset; at += step) {
        size_t bytes = cuw_min(step, total - at), same = 0;
        const unsigned char *sides[2];
        for (size_t i = 0; i < 2 && !result; i++)
            result = view(&places[i], cuw_region_linear(ends[i].region.start + at, bytes), stream,
                          stages + i * step, &sides[i]);
        if (result || !memcmp(sides[0], sides[1], bytes))
            continue;
        while (same + 1 < bytes && sides[0][same] == sides[1][same])
            same++;
        *first = (difference){at + same, {sides[0][same], sides[1][same]}};
    }
    free(stages);
    return result;
}

static void warn(cuw_call *call, const char *what) {
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_VACUOUS_COMPARE, "comparison of %s cannot fail", what);
    report.severity = CUW_WARNING;
    cuw_call_report(call, &report);
}

static void report_difference(cuw_call *call, size_t bytes, const cuw_place places[2],
                              const difference *first) {
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_MISMATCH,
                    "the ranges of %zu bytes first differ at offset %zu: 0x%02x, then 0x%02x",
                    bytes, first->offset, first->bytes[0], first->bytes[1]);
    const cuw_place *named = &places[cuw_place_space(&places[0]) != CUW_SPACE_DEVICE &&
                                     places[1].state != CUW_STATE_UNKNOWN];
    if (named->state != CUW_STATE_UNKNOWN)
        cuw_describe_block(&report, &named->block);
    cuw_call_report(call, &report);
}

size_t cuw_check_compare(cuw_call *call, const cuw_end ends[2], cuw_stream after, bool expect) {
    static const char *const roles[] = {"first range", "second range"};
    size_t bytes = ends[0].region.width;
    cuw_place places[2];
    difference first = {0};
    cuw_count(CUW_COUNT_COMPARISONS);
    if (!bytes) {
        warn(call, "zero bytes");
        return 0;
    }
    for (int i = 0; i < 2; i++) {
        cuw_use use = {"comparison", roles[i], "reads", .end = ends[i]};
        if (!cuw_check_use(call, &use, ends[i].region.start, &places[i]))
            return 0;
        if (places[i].unanswered)
            return cuw_call_outcome(call, CUW_RESULT_UNLOADING);
    }
    if (ends[1].side == CUW_SIDE_DEVICE && cuw_place_space(&places[1]) == CUW_SPACE_PINNED)
        return cuw_call_reject(call, CUW_KIND_WRONG_SPACE,
                               "the device's range of a comparison is pinned host memory");
    if (ends[0].region.start == ends[1].region.start)
        warn(call, "a range with itself");
    cuw_check_wait(call, &(cuw_wait){.stream = after}, NULL);
    if (call->result || !cuw_call_outcome(call, scan(ends, places, after, &first)))
        return 0;
    if (expect && first.offset < bytes)
        report_difference(call, bytes, places, &first);
    return first.offset;
}
