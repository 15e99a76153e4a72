/* The common entry point of all calls into the simulated runtime. */
#ifndef CUW_ENTRY_CUDART_CALLS_H
#define CUW_ENTRY_CUDART_CALLS_H

#include "base/words.h"
#include <stdbool.h>

/* Calls `function` with the arguments in `words`. If it is null, the call is refused as
 * unsupported. */
int rt_enter(const char *name, cuw_word_function *function, bool needs_context, bool is_per_thread,
             const uintptr_t *words);

#endif
