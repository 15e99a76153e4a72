/* Records whether replayed threads have read or written through each pointer argument of a kernel.
 * Launches that are not replayed are assumed to do the same. Callers hold CUW_LOCK_ORDER. */
#ifndef CUW_CORE_KERNELS_ARGUMENT_USES_H
#define CUW_CORE_KERNELS_ARGUMENT_USES_H

#include "base/base.h"

enum { CUW_SEEN_READ = 1, CUW_SEEN_WRITTEN = 2 };

/* `symbol` must be a permanent string, since its address is the key. The pointer lies at byte
 * `offset` of the parameter. */
void cuw_argument_uses_add(const char *symbol, unsigned parameter, unsigned offset, unsigned uses);
unsigned cuw_argument_uses_of(const char *symbol, unsigned parameter, unsigned offset);

#endif
