/* The cost of single calls of the API, beside plain CUDA in the same run. */
#include "timing.h"
#include <cuda_runtime_api.h>
#include <cuwarden/cuwarden.h>

enum { MANY = 1000000 };

static void pairs(size_t bytes) {
    void *block;
    double plain, ours;
    TIME(plain, 2000, MUST(cudaMalloc(&block, bytes) || cudaFree(block)));
    TIME(ours, 10000, MUST(cuw_malloc(&block, bytes) || cuw_free(block)));
    printf("| Allocate and free %zu KiB | %.1f us, %.2f times plain CUDA |\n", bytes >> 10,
           ours * 1e6, ours / plain);
}

/* The range check applies a copy's rules to one of its ends, and moves nothing. */
static void validation(char **blocks, size_t live) {
    double both_ends;
    size_t at = 0;
    TIME(both_ends, 200000,
         MUST(cuw_check_device(blocks[(at += 7919) % live] + 8, 64) ||
              cuw_check_device(blocks[at * 31 % live] + 8, 64)));
    printf("| Validate two interior ranges among %zu blocks | %.2f us |\n", live, both_ends * 1e6);
}

int main(void) {
    static char *blocks[MANY];
    setlinebuf(stdout);
    printf("\n| Call | Cost |\n|---|---|\n");
    for (size_t i = 0; i < 1000; i++)
        MUST(cuw_malloc(&blocks[i], 128));
    validation(blocks, 1000);
    pairs(4 << 10);
    pairs(4 << 20);
    for (size_t i = 1000; i < MANY; i++)
        MUST(cuw_malloc(&blocks[i], 128));
    validation(blocks, MANY);

    for (size_t i = 0; i < MANY; i++)
        MUST(cuw_keep(blocks[i]));
    return 0;
}
