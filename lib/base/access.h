/* A use of memory by a copy, a fill, a kernel, an allocator, MPI or host code. */
#ifndef CUW_BASE_ACCESS_H
#define CUW_BASE_ACCESS_H

#include "base/block.h"
#include "base/region.h"

/* A piece of work in a stream. Ticks count through all slots; 0 is before everything. */
typedef struct {
    uint64_t tick;
    int slot;
} cuw_epoch;

typedef struct {
    enum { CUW_READS, CUW_WRITES, CUW_IS_GIVEN, CUW_ALLOCATES, CUW_FREES } does;
    bool doubtful;      /* a kernel's pointer that may be a struct's padding, or go unused */
    bool seems_to_end;  /* its call looks blocking, but may return before the work has ended */
    bool is_staged;     /* such an upload from pageable memory */
    bool outlives_call; /* a transfer that may still be under way when its call has returned */
    const char *what;   /* "download", or a kernel's symbol */
    const cuw_stack *stack;
    cuw_stream stream; /* null for the host */
    cuw_epoch epoch;
    cuw_region region;          /* all of the block, unless it reads or writes */
    uint16_t parameter, offset; /* of the pointer that a kernel is given */
    const cuw_stack *frames;    /* of a kernel that is known to read or write; or null */
    bool is_of_library;         /* It is an operand of a call of cuBLAS or its kin. */
    bool also_reads;            /* Such an operand is read, even if it is written too. */
} cuw_access;

static inline bool cuw_access_is_request(const cuw_access *access) {
    return access->stream == CUW_STREAM_REQUEST;
}

#endif
