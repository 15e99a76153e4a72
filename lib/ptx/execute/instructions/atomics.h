/* The mbarrier operation that asynchronous copies share with atomics.c. */
#ifndef CUW_PTX_EXECUTE_INSTRUCTIONS_ATOMICS_H
#define CUW_PTX_EXECUTE_INSTRUCTIONS_ATOMICS_H

#include "ptx/execute/memory/memory.h"

/* Adds ops that count arrivals, and add to the awaited bytes, at the mbarrier whose address is the
 * operand at that position. Returns the mbarrier's previous state. */
cuw_val cuw_add_arrival(cuw_decoder *in, int position, cuw_ptx_space space, cuw_val arrivals,
                        cuw_val bytes);

#endif
