/* Device memory that CUDA lays out by itself: mappings, the blocks of graphs, and arrays. It has no
 * red zone, fill or quarantine. */
#ifndef CUW_OPS_ADOPT_H
#define CUW_OPS_ADOPT_H

#include "core/call.h"

CUW_SHARED void cuw_check_adopt(cuw_call *call, cuw_origin origin, uintptr_t base, size_t bytes,
                                int device, const char *label);
/* The adopted blocks in the range have been freed, without a wait. */
CUW_SHARED void cuw_check_adopted_freed(cuw_call *call, uintptr_t start, size_t bytes);

#endif
