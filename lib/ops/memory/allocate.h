/* Allocates blocks with their padding, and records them in the registry. */
#ifndef CUW_OPS_MEMORY_ALLOCATE_H
#define CUW_OPS_MEMORY_ALLOCATE_H

#include "core/call.h"

typedef struct cuw_allocation_arguments {
    cuw_memory memory;
    size_t bytes;
    size_t alignment; /* A power of two, or 0. */
    size_t row_bytes;
    const char *label; /* A string that stays valid for the rest of the run, or null. */
    uint64_t born;     /* For a reallocation, the `born` of the old block; else 0. */
    uint32_t owner;
    bool zero, kept;
    uintptr_t pool; /* The CUDA memory pool that the call names, or 0. */
    void *host;     /* The host memory to register. */
    /* Makes the real allocation, or is null to use the backend. It may be called more than once,
     * and for more than `bytes`. */
    cuw_result (*acquire)(const void *arguments, size_t bytes, void **ptr);
    const void *arguments;
} cuw_allocation_arguments;

/* Returns the program's pointer, or null with the cause of any failure in `call`. */
CUW_SHARED void *cuw_check_allocate(cuw_call *call, const cuw_allocation_arguments *request);

/* Fills the block's red zones and records the block, which sets its serial. If `stream` is set, the
 * fill is queued in that stream. Returns false if memory has run out. */
bool cuw_allocate_record(cuw_block *block, cuw_stream stream);

/* Sizes the request for `height` pitched rows of `width` bytes. Returns the pitch. */
static inline size_t cuw_allocation_rows(cuw_allocation_arguments *request, size_t width,
                                         size_t height) {
    size_t pitch = cuw_round_up(width, CUW_PITCH_UNIT);
    request->bytes = cuw_size_wrapped(width) ? width : cuw_bytes(pitch, height);
    request->row_bytes = width;
    return pitch;
}

#endif
