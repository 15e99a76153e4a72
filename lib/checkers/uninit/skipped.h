/* In a dry run, all that a skipped kernel could have written counts as written. That means every
 * block, since a kernel can load pointers from memory. */
#ifndef CUW_CHECKERS_UNINIT_SKIPPED_H
#define CUW_CHECKERS_UNINIT_SKIPPED_H

#include "base/access.h"

/* Notes that the block may hold the fill pattern. A transfer may use it until `busy_until`. */
void cuw_skipped_track(const cuw_block *block, cuw_epoch busy_until);
void cuw_skipped_forget(const cuw_block *block);
/* Replaces the fill pattern by zero in all tracked blocks that no transfer is using. */
void cuw_skipped_kernel(void);

#endif
