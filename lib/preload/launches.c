/* Hooks of kernel launches. */
#include "check/launch.h"
#include "preload/hook.h"
#include <cuda.h>

void hook_launch(hooked *hook) {
    cuw_check_launch(&hook->call, &(cuw_launch){"", hook->stream}, HOOK_REAL(hook));
}

void hook_launch_configured(hooked *hook) {
    hook_launch(hook);
}
