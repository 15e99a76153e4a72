/* How much device memory the program has, whatever we hold and whatever the options pretend. */
#ifndef CUW_OPS_MEMORY_CAPACITY_H
#define CUW_OPS_MEMORY_CAPACITY_H

#include "core/call.h"

/* Makes a call, and once more after emptying the quarantine if memory was short. */
CUW_SHARED cuw_result cuw_capacity_run(const cuw_real_call *real);

/* Whether the options make this allocation fail. */
bool cuw_capacity_refuses(const cuw_block *block);
/* Makes the card look as small as the options say. */
CUW_SHARED void cuw_capacity_shrink(size_t *total_bytes);
/* Makes a call that sets the free and the total memory, and turns them into what the program can
 * count on. Either may be null. */
CUW_SHARED void cuw_check_memory_info(cuw_call *call, const cuw_real_call *real, size_t *free_bytes,
                                      size_t *total_bytes);

#endif
