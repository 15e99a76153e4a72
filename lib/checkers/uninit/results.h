/* Remembers where replayed blocks have stored results that they computed from unwritten memory.
 *
 * The GPU has no shadow memory, and any later kernel may overwrite such a result with a good value.
 * But most results that come from the fill pattern have one of a few recognisable values. So a
 * remembered run of words counts as undefined for as long as each word holds such a value. */
#ifndef CUW_CHECKERS_UNINIT_RESULTS_H
#define CUW_CHECKERS_UNINIT_RESULTS_H

#include "base/block.h"
#include "base/region.h"

/* Both take a replay's copy of the device's bytes at `start`. The first sets the copy's shadow from
 * what is remembered, and the second remembers what that shadow says after the replay. */
void cuw_results_recall(uintptr_t start, const char *copy, size_t bytes);
void cuw_results_remember(uintptr_t start, const char *copy, size_t bytes);

/* Forgets the results in memory that a copy has written, or that is being freed. */
void cuw_results_forget(uintptr_t start, size_t bytes);

/* Queues a late finding, and returns true, if a finished download has copied such results. */
bool cuw_results_check_download(const cuw_region *to, const cuw_region *from,
                                const cuw_stack *stack);

#endif
