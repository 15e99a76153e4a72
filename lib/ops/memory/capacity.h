/* Decides how much device memory the program appears to have. It hides the memory that the
 * quarantine holds, and applies the options that simulate a shortage. */
#ifndef CUW_OPS_MEMORY_CAPACITY_H
#define CUW_OPS_MEMORY_CAPACITY_H

#include "core/call.h"

/* Makes a call. If the call runs out of memory, drains the quarantine and tries once more. */
CUW_SHARED cuw_result cuw_capacity_run(const cuw_real_call *real);

/* Returns whether the option fail_allocation or card_size makes this allocation fail. */
bool cuw_capacity_refuses(const cuw_block *block);
/* Limits the device's total memory to the option card_size. */
CUW_SHARED void cuw_capacity_shrink(size_t *total_bytes);
/* Makes a call that returns the free and the total memory, and corrects both to what the program
 * can really allocate. Either pointer may be null. */
CUW_SHARED void cuw_check_memory_info(cuw_call *call, const cuw_real_call *real, size_t *free_bytes,
                                      size_t *total_bytes);

#endif
