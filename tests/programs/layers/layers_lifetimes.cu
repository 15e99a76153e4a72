/* Pointers that outlive their blocks, and programs that go on after a failure. */
#include "../runtime.h"
#include <cuwarden/cuwarden.h>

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

static __global__ void trap_if(bool traps) {
    if (traps)
        __trap();
}

/* It ignores every status, as many programs do. */
SCENARIO(program_goes_on_after_a_kernel_has_failed) {
    char *reused = Device().at;
    Device device;
    Pinned pinned;
    Heap heap;
    REQUIRE(!cuw_pair(heap.at, device.at, SIZE));
    poke<<<1, 1>>>(device, 0);
    MUST(cudaMemcpyAsync(pinned, device, SIZE, TO_HOST));
    trap_if<<<1, 1>>>(bug);
    cudaDeviceSynchronize();
    cudaMemcpy(heap, device, SIZE, TO_HOST);
    printf("%d %d\n", pinned[0], heap[0]);
    for (int i = 0; i < 3; i++) {
        char *block = NULL;
        cudaMalloc(&block, SIZE);
        cudaMemset(block, 0, SIZE);
        cudaMemcpy(block + 8, heap, 8, TO_DEVICE);
        cudaFree(block);
    }
    char *block;
    if (cudaMalloc(&block, SIZE) == cudaSuccess)
        reused = block;
    cudaMemset(reused, 0, SIZE);
    cudaFree(reused);
}

SCENARIO(null_pointer_follows_a_failure_and_a_reset) {
    trap_if<<<1, 1>>>(true);
    REQUIRE(cudaDeviceSynchronize() && !cudaDeviceReset());
    cudaMemset(NULL, 0, SIZE);
}

SCENARIO(program_gives_up_without_freeing) {
    Device device;
    Pinned pinned;
    exit(bug ? 7 : 0);
}
