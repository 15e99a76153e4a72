/* A piece of a comparison. Plain C, shared with the kernel. */
#ifndef CUW_DEVICE_SCAN_H
#define CUW_DEVICE_SCAN_H

#include <cuwarden/detail/measure.h>

/* Pieces are compared on up to this many threads, each with a stage of its own for both arrays. */
enum { CUW_SCAN_LANES = 12, CUW_STAGE_BYTES = 2 << 20 };
/* The copy engine reads pinned memory faster than a kernel does. So a large array is uploaded in
 * pieces of this size, on enough lanes to keep the link busy. */
enum { CUW_UPLOAD_LANES = 3, CUW_UPLOAD_BYTES = 8 << 20 };

typedef struct {
    uintptr_t at[2];
    size_t pitch[2];
    size_t count, rows; /* elements in a row, and rows */
    uint64_t first;     /* the index of its first element */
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

/* For memory that the host can read. */
void cuw_scan_on_host(const cuw_scan *scan, cuw_statistics_ *statistics);

#endif
