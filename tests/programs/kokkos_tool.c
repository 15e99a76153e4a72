/* A Kokkos tool of the user's own. */
#include <stdint.h>
#include <stdio.h>

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) {
    *id = 41 + device;
    printf("the tool begins %s\n", label);
}

void kokkosp_end_parallel_for(uint64_t id) {
    printf("the tool ends %d\n", (int)id);
}
