/* Kernels that cannot end until the host has gone on, and kernels that only take long. */
#include "runtime.h"
#include <cuwarden/cuwarden.h>
#include <unistd.h>

static __global__ void print_lines(int count) {
    for (int i = 0; i < count; i++)
        printf("%1000d\n", i);
}

/* The argument "bug" prints more than the simulator holds before it tries to write. */
SCENARIO(kernel_prints_while_stdout_is_locked) {
    flockfile(stdout);
    print_lines<<<1, 1>>>(bug ? 3000 : 3);
    MUST(cudaDeviceSynchronize());
    printf("end\n");
    funlockfile(stdout);
}
