/* The common entry point of all calls into the simulated driver. */
#ifndef CUW_DRIVER_CALLS_H
#define CUW_DRIVER_CALLS_H

#include "base/words.h"
#include <stdbool.h>

/* Calls the function with the arguments in `words`. If the function is null, the call is refused as
 * unsupported. */
int sim_enter(const char *name, cuw_word_function *function, bool is_per_thread,
              const uintptr_t *words);

/* Returns the exported function of that name, or null. */
cuw_word_function *sim_exported(const char *symbol);

/* Whether the driver serves the calling code. It does not serve direct calls from frameworks such
 * as MPI libraries. */
bool sim_serves_caller(void);
void sim_note_initialised(void);

#endif
