/* Finds the word of unwritten memory in what a download has brought back. */
#ifndef CUW_CHECKERS_UNINIT_SCAN_H
#define CUW_CHECKERS_UNINIT_SCAN_H

#include "base/block.h"
#include "base/region.h"

/* The shortest run that is reported; less may be a struct's padding. */
enum { CUW_UNWRITTEN_RUN = 32 };

/* `to` is host memory that now holds the bytes of `from`, which lies in `block`. */
void cuw_unwritten_scan(const cuw_region *to, const cuw_region *from, cuw_block *block,
                        const cuw_stack *stack);
/* An array that is allocated anew in each step counts, after the first few, as searched before. */
void cuw_unwritten_freed(const cuw_block *block);

#endif
