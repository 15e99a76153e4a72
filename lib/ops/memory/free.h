/* Checks frees and reallocations, and passes each freed block to the quarantine or to CUDA. */
#ifndef CUW_OPS_MEMORY_FREE_H
#define CUW_OPS_MEMORY_FREE_H

#include "core/address.h"
#include "ops/memory/allocate.h"

typedef struct {
    void *ptr;
    cuw_release how;
    cuw_stream stream; /* Used only with CUW_RELEASE_ASYNC. */
    uint32_t owner;    /* The owner that the block must belong to, or 0. */
    /* Makes the real free, or is null to use the backend. It is given the address that CUDA
     * allocated, which may differ from the program's pointer. */
    cuw_result (*release)(const void *arguments, void *ptr);
    const void *arguments;
} cuw_free_arguments;

CUW_SHARED void cuw_check_free(cuw_call *call, const cuw_free_arguments *request);

/* Marks the block as freed without calling CUDA. Use this once CUDA has shut down. */
void cuw_free_after_shutdown(cuw_call *call, void *ptr);

/* Checks a free without making it. Reports any fault, and returns whether the free is legal. */
bool cuw_free_is_legal(cuw_call *call, const cuw_free_arguments *request, cuw_address_info *info);

/* Moves the block at `ptr` to a new block of the same kind, whose size and zeroing come from
 * `wish`. Returns the new pointer, or `ptr` on failure. */
void *cuw_check_reallocate(cuw_call *call, void *ptr, const cuw_allocation_arguments *wish);

#endif
