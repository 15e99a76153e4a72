/* Finds the mark of new memory in what a download has brought back. */
#ifndef CUW_CHECKERS_UNINIT_SCAN_H
#define CUW_CHECKERS_UNINIT_SCAN_H

#include "base/region.h"
#include "registry/blocks.h"

/* The shortest run that is reported; less may be a struct's padding. */
enum { CUW_UNWRITTEN_RUN = 32 };

/* `to` is host memory that now holds the bytes of `from`, which lies in `block`. */
void cuw_unwritten_scan(const cuw_region *to, const cuw_region *from, const cuw_block *block,
                        const cuw_stack *stack);

/* In a dry run, what a skipped kernel could have written counts as written. That is every block,
 * since pointers can be reached through memory. The first call says which may hold the mark. */
void cuw_unwritten_may_hold(const cuw_block *block);
void cuw_unwritten_kernel_skipped(void);

#endif
