/* Whom the stand-in driver serves. Other runtimes and NVIDIA's libraries need far more of it, and
 * are refused with a finding. MPI libraries and the like are told silently that there is no GPU. */
#ifndef CUW_ENTRY_SIM_DRIVER_CALLERS_H
#define CUW_ENTRY_SIM_DRIVER_CALLERS_H

#include <stdbool.h>

/* Whether the caller is served. If so the call needs an end, which leaves the runtime's last error
 * as it was, and turns the runtime's status into the driver's. */
bool sim_driver_begin(void);
int sim_driver_end(int error);

int sim_driver_unsupported(const char *name);

#endif
