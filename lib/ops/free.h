/* The way of every block out of the registry. */
#ifndef CUW_OPS_FREE_H
#define CUW_OPS_FREE_H

#include "ops/allocate.h"
#include "ops/copy.h"

typedef struct {
    void *ptr;
    cuw_release how;
    cuw_stream stream; /* for CUW_RELEASE_ASYNC */
    uint32_t owner;    /* whose the block must be, or 0 */
    /* The real call, or null for the backend's. It is given the address that CUDA knows. */
    cuw_result (*release)(const void *arguments, void *ptr);
    const void *arguments;
} cuw_free_arguments;

CUW_SHARED void cuw_check_free(cuw_call *call, const cuw_free_arguments *disposal);

/* For a free when CUDA is past use: the block is no leak, and the call succeeds. */
void cuw_release_on_paper(cuw_call *call, void *ptr);

/* Reports what would be wrong with the release, without making it. */
bool cuw_release_is_legal(cuw_call *call, const cuw_free_arguments *disposal,
                          cuw_address_info *place);

/* Moves the block at `ptr` to one like it, of the wish's size and zeroing. Returns that, or `ptr`
 * on failure. */
void *cuw_check_reallocate(cuw_call *call, void *ptr, const cuw_allocation_arguments *wish);

#endif
