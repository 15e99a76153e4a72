/* Connects the hooks with the simulated driver, which tells them more than a GPU's does. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_SIMULATOR_H
#define CUW_ENTRY_PRELOAD_DRIVER_SIMULATOR_H

#include "entry/preload/driver/hook.h"

/* Whether the simulated driver will refuse the call, whatever its other arguments are. A handler
 * that serves a call from the quarantine would not let it. */
bool hook_is_doomed(const hooked *hook);

/* Forwards a call for which the simulated driver makes further calls, and lets the hooks see those.
 */
void hook_forward_in_view(hooked *hook);

#endif
