/* A managed variable, in a program of its own because no test gives one to a GPU by default. */
#include "runtime.h"

__managed__ int managed_result;

static __global__ void set_result() {
    managed_result = 1;
}

SCENARIO(host_first_uses_a_managed_variable_too_early) {
    set_result<<<1, 1>>>();
    REQUIRE(bug || !cudaDeviceSynchronize());
    REQUIRE(managed_result == 1);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
