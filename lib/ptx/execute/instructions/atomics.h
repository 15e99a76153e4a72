#ifndef CUW_PTX_EXECUTE_INSTRUCTIONS_ATOMICS_H
#define CUW_PTX_EXECUTE_INSTRUCTIONS_ATOMICS_H

#include "ptx/execute/memory/memory.h"

/* Counts arrivals, and adds to the awaited bytes, at the mbarrier whose address is at that
 * position. Returns its state before. */
cuw_val cuw_add_arrival(cuw_decoder *in, int position, cuw_ptx_space space, cuw_val arrivals,
                        cuw_val bytes);

#endif
