/* The way of every new block into the registry. */
#ifndef CUW_OPS_MEMORY_ALLOCATE_H
#define CUW_OPS_MEMORY_ALLOCATE_H

#include "core/call.h"

typedef struct cuw_allocation_arguments {
    cuw_memory memory;
    size_t bytes;
    size_t alignment; /* a power of two, or 0 */
    size_t row_bytes;
    const char *label; /* lasting, or null */
    uint64_t born;     /* of the block that this one continues, or 0 */
    uint32_t owner;
    bool zero, kept;
    uintptr_t pool; /* CUDA's that the call names, or 0 */
    void *host;     /* the memory to register */
    /* The real call, or null for the backend's. It may be asked for more bytes, and repeatedly. */
    cuw_result (*acquire)(const void *arguments, size_t bytes, void **ptr);
    const void *arguments;
} cuw_allocation_arguments;

/* Returns the block, or null with the cause in `call`. */
CUW_SHARED void *cuw_check_allocate(cuw_call *call, const cuw_allocation_arguments *request);

/* Arms a block and records it, which sets its serial. With a stream, the arming is queued there. */
bool cuw_allocate_record(cuw_block *block, cuw_stream stream);

/* Makes the allocation one of `height` rows of `width` bytes. Returns the pitch. */
static inline size_t cuw_allocation_rows(cuw_allocation_arguments *request, size_t width,
                                         size_t height) {
    size_t pitch = cuw_round_up(width, CUW_PITCH_UNIT);
    request->bytes = cuw_size_wrapped(width) ? width : cuw_bytes(pitch, height);
    request->row_bytes = width;
    return pitch;
}

#endif
