/* Ends an owner, and frees or reports the blocks that it still holds. */
#ifndef CUW_OPS_MEMORY_OWNER_H
#define CUW_OPS_MEMORY_OWNER_H

#include "core/call.h"

void cuw_owner_end(cuw_call *call, uint32_t owner, cuw_leftovers leftovers);

#endif
