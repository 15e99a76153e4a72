/* Describes a scan, which is one piece of a comparison of two arrays. The comparison kernel
 * includes this header too, so it must stay plain C. */
#ifndef CUW_DEVICE_SCAN_H
#define CUW_DEVICE_SCAN_H

#include <cuwarden/detail/measure.h>

/* Pieces are compared on up to CUW_SCAN_LANES threads. Each thread has a staging buffer of
 * CUW_STAGE_BYTES for each array. */
enum { CUW_SCAN_LANES = 12, CUW_STAGE_BYTES = 2 << 20 };
/* The copy engine reads pinned memory faster than a kernel does. So a large array is uploaded in
 * pieces of CUW_UPLOAD_BYTES, on enough lanes to keep the bus busy. */
enum { CUW_UPLOAD_LANES = 3, CUW_UPLOAD_BYTES = 8 << 20 };

typedef struct {
    uintptr_t at[2];
    size_t pitch[2];
    size_t count, rows; /* The number of elements in a row, and of rows. */
    uint64_t first;     /* The index of the piece's first element in the whole array. */
    cuw_compare_options options;
} cuw_scan;

#define CUW_EACH_TYPE(X) \
    X(CUW_UINT8)         \
    X(CUW_INT8)          \
    X(CUW_UINT16)        \
    X(CUW_INT16)         \
    X(CUW_UINT32)        \
    X(CUW_INT32)         \
    X(CUW_UINT64) X(CUW_INT64) X(CUW_FLOAT) X(CUW_DOUBLE) X(CUW_COMPLEX_FLOAT) X(CUW_COMPLEX_DOUBLE)

/* Scans on the CPU, and merges the outcome into the statistics. The host must be able to read both
 * arrays. */
void cuw_scan_on_host(const cuw_scan *scan, cuw_statistics_ *statistics);

#endif
