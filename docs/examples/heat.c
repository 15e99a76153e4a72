/* Heat spreading through a square plate, checked against the host.
 * `heat overrun` and `heat leak` each plant a bug for cuwarden to find. */
#include "heat.h"
#include <cuwarden/cuwarden.h>
#include <stdio.h>
#include <string.h>

enum { STEPS = 200 };

static void step_on_host(float *next, const float *now) {
    for (int cell = 0; cell < CELLS; cell++)
        next[cell] = heat_at(now, cell);
}

static void step_on_device(float *next, const float *now) {
#ifdef WITH_KERNEL
    if (!strcmp(cuw_backend_name(), "cuda")) {
        heat_launch(next, now);
        return;
    }
#endif
    /* With no GPU, the same step goes through copies. */
    static float before[CELLS], after[CELLS];
    cuw_copy(before, now, CELLS, CUW_DEVICE_TO_HOST);
    step_on_host(after, before);
    cuw_copy(next, after, CELLS, CUW_HOST_TO_DEVICE);
}

int main(int argc, char **argv) {
    const char *bug = argc > 1 ? argv[1] : "";
    static float plate[2][CELLS];
    plate[0][CELLS / 2 + SIDE / 2] = 1000;

    float *temperature, *scratch;
    if (cuw_new(&temperature, CELLS) || cuw_new(&scratch, CELLS))
        return 1;
    cuw_copy(temperature, plate[0], CELLS, CUW_HOST_TO_DEVICE);
    for (int step = 0; step < STEPS; step += 2) {
        step_on_device(scratch, temperature);
        step_on_device(temperature, scratch);
        step_on_host(plate[1], plate[0]);
        step_on_host(plate[0], plate[1]);
    }
    if (cuw_expect_host_equals_device(plate[0], temperature, sizeof plate[0]) == CUW_OK)
        printf("after %d steps the centre is at %.4f, on the device as on the host\n", STEPS,
               plate[0][CELLS / 2 + SIDE / 2]);
    fflush(stdout);

    if (!strcmp(bug, "overrun"))
        cuw_memcpy(temperature, plate, CELLS * sizeof(double), CUW_HOST_TO_DEVICE);
    cuw_free(temperature);
    if (strcmp(bug, "leak") != 0)
        cuw_free(scratch);
    return 0;
}
