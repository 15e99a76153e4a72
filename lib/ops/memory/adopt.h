/* Device memory that CUDA lays out by itself: mappings, the blocks of graphs, and arrays. It has no
 * red zone or quarantine. */
#ifndef CUW_OPS_MEMORY_ADOPT_H
#define CUW_OPS_MEMORY_ADOPT_H

#include "core/call.h"

typedef struct {
    cuw_origin origin;
    uintptr_t base;
    size_t bytes;
    int device;
    const char *label;
    /* It is the simulator's, and nothing has written it. It is then filled, in the stream if set.
     */
    bool is_fresh;
    cuw_stream stream;
} cuw_adoption;

CUW_SHARED void cuw_check_adopt(cuw_call *call, const cuw_adoption *memory);
/* The adopted blocks in the range have been freed, without a wait. */
CUW_SHARED void cuw_check_adopted_freed(cuw_call *call, uintptr_t start, size_t bytes);

#endif
