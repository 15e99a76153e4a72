/* Tells a client that needs NVIDIA's private interfaces why it cannot run here. */
#ifndef CUW_DRIVER_CLIENTS_H
#define CUW_DRIVER_CLIENTS_H

#include <stdbool.h>

/* Call this when a client asks for a private interface. `is_runtime` means that the request is one
 * that NVIDIA's runtime makes at start-up. Other clients may be able to do without the
 * interface. */
void sim_explain_to_client(const char *function, bool is_runtime);

#endif
