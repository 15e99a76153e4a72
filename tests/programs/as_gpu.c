/* Preloaded, it makes the checks treat the simulator as they treat a GPU. */
#include "device/sim/listener.h"

__attribute__((constructor)) static void act_as_gpu(void) {
    cuw_sim_acts_as_gpu = true;
}
