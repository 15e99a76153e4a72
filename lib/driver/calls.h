/* The way of each call into the simulated driver. */
#ifndef CUW_DRIVER_CALLS_H
#define CUW_DRIVER_CALLS_H

#include "base/words.h"
#include <stdbool.h>

/* Calls the function with those arguments. If it is null, the call is refused as not provided. */
int sim_enter(const char *name, cuw_word_function *function, bool is_per_thread,
              const uintptr_t *words);

/* The exported function of that name, or null. */
cuw_word_function *sim_exported(const char *symbol);

/* Whether the caller is one that the driver serves. */
bool sim_serves_caller(void);
void sim_note_initialised(void);

#endif
