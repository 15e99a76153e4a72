/* Connects the hooks with the simulated driver, which tells them more than NVIDIA's driver does. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_SIMULATOR_H
#define CUW_ENTRY_PRELOAD_DRIVER_SIMULATOR_H

#include "entry/preload/driver/hook.h"

/* Returns whether the simulated driver will refuse the call whatever its other arguments are,
 * because it comes from a host function or names an invalid stream. Such a call must skip its
 * handler, which might serve it from the quarantine without asking the driver. */
bool hook_driver_will_refuse(const hooked *hook);

/* Forwards a call during which the simulated driver makes further driver calls, and lets the hooks
 * check those too. */
void hook_forward_with_nested_hooks(hooked *hook);

#endif
