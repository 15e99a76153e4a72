/* In a dry run, what a skipped kernel could have written counts as written. That is every block,
 * since pointers can be reached through memory. */
#ifndef CUW_CHECKERS_UNINIT_SKIPPED_H
#define CUW_CHECKERS_UNINIT_SKIPPED_H

#include "base/access.h"

/* The block may hold the word of unwritten memory. A transfer may use it until `busy_until`. */
void cuw_skipped_track(const cuw_block *block, cuw_epoch busy_until);
void cuw_skipped_forget(const cuw_block *block);
/* Turns that word into zero in all of them. */
void cuw_skipped_kernel(void);

#endif
