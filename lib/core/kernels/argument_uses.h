/* What replayed threads have done through each pointer argument of a kernel. This stands
 * in for the accesses of its launches that are not replayed. Callers hold CUW_LOCK_ORDER. */
#ifndef CUW_CORE_KERNELS_ARGUMENT_USES_H
#define CUW_CORE_KERNELS_ARGUMENT_USES_H

#include "base/base.h"

enum { CUW_SEEN_READ = 1, CUW_SEEN_WRITTEN = 2 };

/* The symbol is a lasting one, and the pointer lies at that offset of that parameter. */
void cuw_argument_uses_add(const char *symbol, unsigned parameter, unsigned offset, unsigned uses);
unsigned cuw_argument_uses_of(const char *symbol, unsigned parameter, unsigned offset);

#endif
