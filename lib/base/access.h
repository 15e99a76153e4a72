/* A use of memory by a copy, a fill, a kernel, an allocator, MPI or host code. */
#ifndef CUW_BASE_ACCESS_H
#define CUW_BASE_ACCESS_H

#include "base/block.h"
#include "base/region.h"

/* Identifies one piece of work in a stream: `slot` is the stream's index in the vector clocks. All
 * slots share one tick counter, and tick 0 precedes all work. */
typedef struct {
    uint64_t tick;
    int slot;
} cuw_epoch;

typedef struct {
    enum { CUW_READS, CUW_WRITES, CUW_PASSED_TO_KERNEL, CUW_ALLOCATES, CUW_FREES } does;
    bool doubtful; /* The kernel's pointer may be only a struct's padding, or may be unused. */
    bool looks_blocking; /* The call looks blocking, but may return before the work has ended. */
    /* It is an upload from pageable memory, which returns once the data is staged. */
    bool is_staged;
    bool outlives_call; /* The transfer may still be under way when its call has returned. */
    const char *what;   /* A word such as "download", or a kernel's symbol. */
    const cuw_stack *stack;
    cuw_stream stream; /* Null for an access by the host. */
    cuw_epoch epoch;
    cuw_region region; /* The bytes that are read or written; for other uses, the whole block. */
    /* For a kernel, the parameter that holds the pointer, and the pointer's offset in it. */
    uint16_t parameter, offset;
    /* The device stack, if a kernel is known to read or write; else null. */
    const cuw_stack *frames;
    bool is_of_library; /* The memory is an operand of a library such as cuBLAS. */
    bool also_reads;    /* The library reads that operand, even if it also writes it. */
} cuw_access;

static inline bool cuw_access_is_request(const cuw_access *access) {
    return access->stream == CUW_STREAM_REQUEST;
}

#endif
