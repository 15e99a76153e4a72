/* Tells a client that needs NVIDIA's private interfaces why it cannot run here. */
#ifndef CUW_DRIVER_CLIENTS_H
#define CUW_DRIVER_CLIENTS_H

#include <stdbool.h>

/* For a request of those interfaces. Unless `is_runtime`, a client may be able to do without. */
void sim_explain_to_client(const char *function, bool is_runtime);

#endif
