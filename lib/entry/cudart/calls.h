/* The way of each call into the runtime. */
#ifndef CUW_ENTRY_CUDART_CALLS_H
#define CUW_ENTRY_CUDART_CALLS_H

#include "base/words.h"
#include <stdbool.h>

/* Calls the function with those arguments. If it is null, the call is refused as not provided. */
int rt_enter(const char *name, cuw_word_function *function, bool needs_context, bool is_per_thread,
             const uintptr_t *words);

#endif
