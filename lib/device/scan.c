/* Compares a piece of two arrays on the CPU. */
#include "device/scan.h"
#include "base/base.h"

CUW_RULE_ void scan_row(cuw_type type, const cuw_scan *scan, size_t row,
                        cuw_statistics_ *statistics) {
    enum { STRETCH = 256 };
    const unsigned char *a = (const unsigned char *)scan->at[0] + row * scan->pitch[0];
    const unsigned char *b = (const unsigned char *)scan->at[1] + row * scan->pitch[1];
    const size_t bytes = cuw_type_bytes_(type);
    /* Elements with equal bits match, except for floats under options that reject NaNs or
     * infinities. */
    const bool bits_decide =
        type < CUW_FLOAT ||
        (scan->options.flags & (CUW_NAN_MATCHES | CUW_NONFINITE_)) == CUW_NAN_MATCHES;
    for (size_t from = 0; from < scan->count; from += STRETCH) {
        size_t to = cuw_min(from + STRETCH, scan->count);
        if (bits_decide && !memcmp(a + from * bytes, b + from * bytes, (to - from) * bytes))
            continue;
        for (size_t i = from; i < to; i++)
            cuw_statistics_add_(statistics, type, &scan->options, a + i * bytes, b + i * bytes,
                                scan->first + row * scan->count + i);
    }
}

void cuw_scan_on_host(const cuw_scan *scan, cuw_statistics_ *statistics) {
    cuw_statistics_ mine = {0};
    for (size_t row = 0; row < scan->rows; row++)
        switch (scan->options.type) {
#define CASE(type)                        \
    case type:                            \
        scan_row(type, scan, row, &mine); \
        break;
            CUW_EACH_TYPE(CASE)
        }
    cuw_statistics_merge_(statistics, &mine);
}
