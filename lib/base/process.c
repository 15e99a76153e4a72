/* Defines the state of the process and of each thread. */
#include "base/process.h"
#include <stdlib.h>
#include <string.h>

cuw_process_state cuw_process;
_Thread_local int cuw_inside;
_Thread_local bool cuw_in_signal;
_Thread_local const char *cuw_runtime_function;

bool cuw_launches_block;

/* NVIDIA's driver reads this variable only once, so a later change to it may have no effect. */
__attribute__((constructor)) static void read_launch_blocking(void) {
    const char *value = getenv("CUDA_LAUNCH_BLOCKING");
    cuw_launches_block = value && !strcmp(value, "1");
}
