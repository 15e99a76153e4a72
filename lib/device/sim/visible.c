/* Applies CUDA_VISIBLE_DEVICES to the simulated devices. */
#include "device/sim/visible.h"
#include "base/options/options.h"
#include <stdatomic.h>
#include <stdlib.h>

/* Counts the entries up to the first that is invalid or repeated. All simulated devices are alike,
 * so their order does not matter. */
static int count_listed(const char *list, long devices) {
    unsigned listed = 0;
    for (char *end; list; list = *end == ',' ? end + 1 : NULL) {
        long index = strtol(list, &end, 10);
        if (end == list || index < 0 || index >= devices || listed >> index & 1)
            break;
        listed |= 1U << index;
    }
    return __builtin_popcount(listed);
}

/* A list that selects no device is ignored. It is taken to be meant for the machine's real GPUs, as
 * when a batch job hides them. */
int cuw_sim_device_count(void) {
    static atomic_int count;
    if (!count) {
        int listed = count_listed(getenv("CUDA_VISIBLE_DEVICES"), (long)cuw_options.devices);
        count = listed ? listed : (int)cuw_options.devices;
    }
    return count;
}
