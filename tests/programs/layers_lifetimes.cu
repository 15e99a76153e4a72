/* Pointers that outlive their blocks, and programs that go on after a failure. */
#include "runtime.h"

static char *allocate(int kind) {
    char *block;
    MUST(kind == 0   ? cudaMalloc(&block, SIZE)
         : kind == 1 ? cudaMalloc(&block, 4 << 20)
         : kind == 2 ? cudaMallocHost(&block, SIZE)
                     : cudaMallocManaged(&block, SIZE));
    return block;
}

/* The reset reports the old blocks as leaks. Each new block is of the same kind and size. */
SCENARIO(pointers_are_kept_across_a_reset) {
    char *old[4], *fresh[4];
    for (int kind = 0; kind < 4; kind++)
        old[kind] = allocate(kind);
    MUST(cudaDeviceReset());
    for (int kind = 0; kind < 4; kind++)
        fresh[kind] = allocate(kind);
    for (int kind = 0; kind < 4; kind++) {
        poke<<<1, 1>>>(fresh[kind], 0);
        cudaMemset(bug ? old[kind] : fresh[kind], 0, 1);
        MUST(kind == 2 ? cudaFreeHost(fresh[kind]) : cudaFree(fresh[kind]));
    }
}

/* The block is too large for the quarantine. */
SCENARIO(pointer_to_a_huge_block_is_kept) {
    char *old = Device(300 << 20).at;
    Device fresh(300 << 20);
    cudaMemset(bug ? old : fresh.at, 0, 1);
}
