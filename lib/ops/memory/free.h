/* The way of every block out of the registry. */
#ifndef CUW_OPS_MEMORY_FREE_H
#define CUW_OPS_MEMORY_FREE_H

#include "core/address.h"
#include "ops/memory/allocate.h"

typedef struct {
    void *ptr;
    cuw_release how;
    cuw_stream stream; /* for CUW_RELEASE_ASYNC */
    uint32_t owner;    /* whose the block must be, or 0 */
    /* The real call, or null for the backend's. It is given the address that CUDA knows. */
    cuw_result (*release)(const void *arguments, void *ptr);
    const void *arguments;
} cuw_free_arguments;

CUW_SHARED void cuw_check_free(cuw_call *call, const cuw_free_arguments *request);

/* After CUDA's shutdown: marks the block freed without calling CUDA. */
void cuw_free_after_shutdown(cuw_call *call, void *ptr);

/* Reports what would be wrong with the release, without making it. */
bool cuw_free_is_legal(cuw_call *call, const cuw_free_arguments *request, cuw_address_info *info);

/* Moves the block at `ptr` to one like it, of the wish's size and zeroing. Returns that, or `ptr`
 * on failure. */
void *cuw_check_reallocate(cuw_call *call, void *ptr, const cuw_allocation_arguments *wish);

#endif
