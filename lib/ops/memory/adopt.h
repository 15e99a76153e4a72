/* Records ("adopts") device memory whose layout we cannot change: virtual memory mappings, the
 * blocks of graphs, and CUDA arrays. Such a block has no red zone and is never quarantined. */
#ifndef CUW_OPS_MEMORY_ADOPT_H
#define CUW_OPS_MEMORY_ADOPT_H

#include "core/call.h"

typedef struct {
    cuw_origin origin;
    uintptr_t base;
    size_t bytes;
    int device;
    const char *label;
    /* The memory is the simulator's and has never been written. It then gets the fill that marks
     * unwritten memory, in `stream` if that is set. */
    bool is_fresh;
    cuw_stream stream;
} cuw_adoption;

CUW_SHARED void cuw_check_adopt(cuw_call *call, const cuw_adoption *memory);
/* Records that the adopted blocks in the range have been freed, by a call that did not wait. */
CUW_SHARED void cuw_check_adopted_freed(cuw_call *call, uintptr_t start, size_t bytes);

#endif
