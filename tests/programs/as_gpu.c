/* Preloaded, it makes the checks treat the simulator as they treat a GPU. */
#include "base/process.h"

__attribute__((constructor)) static void act_as_gpu(void) {
    cuw_process.has_gpu = true;
}
