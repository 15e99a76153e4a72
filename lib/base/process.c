#include "base/process.h"
#include <stdlib.h>
#include <string.h>

cuw_process_state cuw_process;
_Thread_local int cuw_inside;
_Thread_local bool cuw_in_signal;
_Thread_local const char *cuw_runtime_function;

bool cuw_launches_block;

/* NVIDIA's driver reads this once, so a later change may mean nothing. */
__attribute__((constructor)) static void read_launch_blocking(void) {
    const char *value = getenv("CUDA_LAUNCH_BLOCKING");
    cuw_launches_block = value && !strcmp(value, "1");
}
