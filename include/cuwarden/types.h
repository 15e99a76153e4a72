/* The types and constants of the C API. Include <cuwarden/cuwarden.h> rather than this file.
 *
 * A struct that starts with `size` may grow at its end in later releases. Whoever provides the
 * storage sets `size`, most simply with the struct's _INIT macro. If the library is older than the
 * header, it refuses unknown options unless they are zero, and leaves unknown members of a result
 * unchanged. */
#ifndef CUWARDEN_TYPES_H
#define CUWARDEN_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define CUW_VERSION "0.1.0"

/* Labels and owner names longer than this many bytes are truncated. */
#define CUW_MAX_LABEL 255

typedef enum cuw_status {
    CUW_OK = 0,
    CUW_ERROR_BAD_ARGUMENT = 1,
    CUW_ERROR_OUT_OF_MEMORY = 2,
    CUW_ERROR_NULL_POINTER = 3,
    CUW_ERROR_WRONG_DIRECTION = 4,
    CUW_ERROR_WRONG_SPACE = 5,
    CUW_ERROR_OUT_OF_BOUNDS = 6,
    CUW_ERROR_OVERLAP = 7,
    CUW_ERROR_BAD_SIZE = 8,
    CUW_ERROR_DOUBLE_FREE = 9,
    CUW_ERROR_INVALID_FREE = 10,
    CUW_ERROR_MISMATCHED_FREE = 11,
    CUW_ERROR_USE_AFTER_FREE = 12,
    CUW_ERROR_LEAK = 13,
    CUW_ERROR_KERNEL_OVERFLOW = 14,
    CUW_ERROR_KERNEL_FAULT = 15,
    CUW_ERROR_MISMATCH = 16,
    CUW_ERROR_WRONG_OWNER = 17,
    CUW_ERROR_CUDA = 18
} cuw_status;

/* The values of cudaMemcpyKind. */
typedef enum cuw_direction {
    CUW_HOST_TO_HOST = 0,
    CUW_HOST_TO_DEVICE = 1,
    CUW_DEVICE_TO_HOST = 2,
    CUW_DEVICE_TO_DEVICE = 3,
    CUW_INFER = 4
} cuw_direction;

/* The values of cudaMemoryType. */
typedef enum cuw_space {
    CUW_SPACE_PAGEABLE = 0, /* Any memory that CUDA does not know. */
    CUW_SPACE_PINNED = 1,
    CUW_SPACE_DEVICE = 2,
    CUW_SPACE_MANAGED = 3
} cuw_space;

typedef enum cuw_side { CUW_SIDE_ANY = 0, CUW_SIDE_HOST = 1, CUW_SIDE_DEVICE = 2 } cuw_side;

typedef struct CUstream_st *cuw_stream; /* The same type as cudaStream_t. */
typedef struct cuw_owner cuw_owner;
typedef struct cuw_pool cuw_pool;
typedef uint64_t cuw_checkpoint;

/* Flags. Each call lists the flags that it takes, and refuses the others. They use high bits, so
 * that a size or a CUDA flag that is passed by mistake is refused too. */
#define CUW_ZERO 0x10000U             /* Set new bytes to zero. */
#define CUW_ASYNC 0x20000U            /* Queue the work on the stream and return. */
#define CUW_KEEP 0x40000U             /* The block is meant to live until exit. */
#define CUW_EXPECT 0x80000U           /* Report a difference as a finding. */
#define CUW_HOST_AND_DEVICE 0x100000U /* The first range is host memory, the second device. */

#define CUW_NAN_MATCHES 0x200000U /* A NaN matches any NaN. */
#define CUW_SIGNED_ZERO 0x400000U /* -0 does not match +0. */
#define CUW_ONE_BASED 0x800000U   /* Reports count indices from 1. */

typedef struct cuw_alloc_options {
    size_t size;
    cuw_space space;   /* Pinned, device or managed. */
    unsigned flags;    /* CUW_ZERO, CUW_KEEP, and CUW_ASYNC for a stream-ordered block. */
    size_t alignment;  /* A power of two, or 0 for CUDA's default of 256. */
    cuw_stream stream; /* The stream for CUW_ASYNC. */
    const char *label; /* The block's name, which is copied. Null uses the pointer's expression. */
    cuw_owner *owner;  /* The block's owner, or null. */
    unsigned cuda_flags; /* The flags for cudaHostAlloc or cudaMallocManaged, or 0. */
    unsigned reserved;   /* Must be 0. */
} cuw_alloc_options;
#define CUW_ALLOC_OPTIONS_INIT \
    { sizeof(cuw_alloc_options), CUW_SPACE_DEVICE, 0, 0, NULL, NULL, NULL, 0, 0 }

/* The CUDA runtime function that a release corresponds to. */
typedef enum cuw_release {
    CUW_RELEASE_DEVICE = 0,     /* cudaFree */
    CUW_RELEASE_HOST = 1,       /* cudaFreeHost */
    CUW_RELEASE_ASYNC = 2,      /* cudaFreeAsync */
    CUW_RELEASE_UNREGISTER = 3, /* cudaHostUnregister */
    CUW_RELEASE_ANY = 4         /* Whichever function matches the block's allocation. */
} cuw_release;

typedef enum cuw_leftovers { CUW_FREE_LEFTOVERS = 0, CUW_REPORT_LEFTOVERS = 1 } cuw_leftovers;

typedef enum cuw_state {
    CUW_STATE_UNKNOWN = 0, /* Neither CUDA nor cuwarden knows the address. */
    CUW_STATE_LIVE = 1,
    CUW_STATE_FREED = 2,
    CUW_STATE_FOREIGN = 3 /* CUDA knows the memory, but cuwarden did not see it allocated. */
} cuw_state;

typedef struct cuw_pointer_info {
    size_t size;
    cuw_state state;
    cuw_space space;
    int device;        /* The device's number, or -1 for pageable memory. */
    void *base;        /* The start of the block, or null if the state is unknown. */
    size_t bytes;      /* The size of the block. */
    ptrdiff_t offset;  /* The pointer's distance from `base`, in bytes. */
    const char *label; /* Never null, and valid until exit. */
} cuw_pointer_info;
#define CUW_POINTER_INFO_INIT \
    { sizeof(cuw_pointer_info), CUW_STATE_UNKNOWN, CUW_SPACE_PAGEABLE, -1, NULL, 0, 0, "" }

/* Allocation statistics. Sizes are those that the program asked for, without padding. Registered
 * host memory counts as pinned. */
typedef struct cuw_stats {
    size_t size;
    uint64_t live_bytes, live_blocks;
    uint64_t peak_bytes, peak_blocks;
    uint64_t total_bytes, total_blocks;
} cuw_stats;
#define CUW_STATS_INIT \
    { sizeof(cuw_stats), 0, 0, 0, 0, 0, 0 }
#define CUW_ALL_SPACES (-1)

typedef enum cuw_type {
    CUW_UINT8 = 0, /* Also used for raw bytes. */
    CUW_INT8 = 1,
    CUW_UINT16 = 2,
    CUW_INT16 = 3,
    CUW_UINT32 = 4,
    CUW_INT32 = 5,
    CUW_UINT64 = 6,
    CUW_INT64 = 7,
    CUW_FLOAT = 8,
    CUW_DOUBLE = 9,
    CUW_COMPLEX_FLOAT = 10,
    CUW_COMPLEX_DOUBLE = 11
} cuw_type;

/* Two values match if they are within any one of the three tolerances. */
typedef struct cuw_compare_options {
    size_t size;
    cuw_type type;
    /* CUW_EXPECT, CUW_HOST_AND_DEVICE, CUW_NAN_MATCHES, CUW_SIGNED_ZERO and CUW_ONE_BASED. */
    unsigned flags;
    double absolute;
    double relative; /* A fraction of the larger of the two magnitudes. */
    uint64_t ulps;
    cuw_stream stream; /* The comparison runs after the work in this stream. */
    size_t rows;       /* The number of rows; 0 or 1 if the arrays are contiguous. */
    size_t pitch[2];   /* The bytes from row to row in each array, or 0 for no padding. */
    /* For reports: the extents of the fastest index, i, and of the next, j. They may be 0. */
    size_t shape[2];
} cuw_compare_options;
#define CUW_COMPARE_OPTIONS_INIT(type)                                    \
    {                                                                     \
        sizeof(cuw_compare_options), type, 0, 0, 0, 0, NULL, 0, {0, 0}, { \
            0, 0                                                          \
        }                                                                 \
    }

typedef union cuw_value {
    double real[2]; /* The real part, and the imaginary part or 0. */
    int64_t integer;
    uint64_t natural; /* The value of an unsigned type. */
} cuw_value;

typedef struct cuw_difference {
    uint64_t index; /* The element's index, counted across all rows. */
    cuw_value a, b;
} cuw_difference;

/* If nothing differs, every member but `size` is zero. The maximum errors include differences that
 * are within tolerance. */
typedef struct cuw_compare_result {
    size_t size;
    uint64_t mismatches;
    double max_absolute, max_relative;
    uint64_t max_ulps;
    cuw_difference first;
    cuw_difference worst; /* The first mismatch that has the largest absolute error. */
} cuw_compare_result;
#define CUW_COMPARE_RESULT_INIT                                            \
    {                                                                      \
        sizeof(cuw_compare_result), 0, 0, 0, 0, {0, {{0, 0}}, {{0, 0}}}, { \
            0, {{0, 0}}, {                                                 \
                { 0, 0 }                                                   \
            }                                                              \
        }                                                                  \
    }

typedef enum cuw_severity { CUW_SEVERITY_WARNING = 1, CUW_SEVERITY_ERROR = 2 } cuw_severity;

/* A finding, which is valid during the callback that receives it. No string is null. */
typedef struct cuw_finding {
    size_t size;
    const char *kind; /* "out-of-bounds", "leak", ... */
    cuw_severity severity;
    /* `line`, `file` and `function` give the program's innermost frame. An unknown line is 0. */
    int line;
    const char *file;
    const char *function;
    const char *message;
    const char *label; /* The label of the block that the finding is about. */
    uint64_t bytes;    /* For a leak, the bytes and the blocks that were leaked. */
    uint64_t blocks;
} cuw_finding;

typedef int (*cuw_filter)(const cuw_finding *finding, void *user);
typedef void (*cuw_handler)(const cuw_finding *finding, void *user);

/* What only the compiler knows about a call site. The macros fill it in. A null site is allowed. */
typedef struct cuw_site {
    size_t size;
    const char *file;
    int line;
    int per_thread_stream;  /* Whether stream 0 means the per-thread default stream. */
    const char *expression; /* The source text of the pointer that is being allocated. */
    /* The size of the object from the first and second pointer on, or SIZE_MAX if unknown. */
    size_t room[2];
} cuw_site;

#endif
