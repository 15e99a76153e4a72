/* Each scenario meets one limit of the checks, and its twin does the same work without it. */
#include "../runtime.h"
#include <cuwarden/cuwarden.h>

SCENARIO(copy_from_a_static_array) {
    static char array[SIZE];
    Heap heap;
    MUST(cudaMemcpy(Device(), bug ? array : heap.at, SIZE, TO_DEVICE));
}

SCENARIO(block_is_managed) {
    char *block;
    MUST(bug ? cudaMallocManaged(&block, SIZE) : cudaMalloc(&block, SIZE));
    MUST(cudaFree(block));
}

SCENARIO(transfer_shares_its_page) {
    Device device;
    Pinned host;
    MUST(cudaMemcpyAsync(host, device, bug ? 8 : SIZE, TO_HOST));
    MUST(cudaDeviceSynchronize());
}

SCENARIO(host_writes_beside_a_kernel) {
    Pinned host;
    poke<<<1, 1>>>(host, 0);
    REQUIRE(bug || !cudaDeviceSynchronize());
    host[100] = 1;
    MUST(cudaDeviceSynchronize());
}

SCENARIO(host_function_hides_order) {
    Device device;
    if (bug)
        MUST(cudaLaunchHostFunc(
            0, [](void *) {}, NULL));
}

SCENARIO(many_fills_are_unfinished) {
    Device device;
    for (int i = 0; i < 100; i++) {
        MUST(cudaMemsetAsync(device + 2 * i, 0, 1));
        REQUIRE(bug || !cudaDeviceSynchronize());
    }
}

SCENARIO(kernels_run_side_by_side) {
    Device device;
    Stream first, second;
    poke<<<1, 1, 0, first>>>(device, 0);
    poke<<<1, 1, 0, bug ? second : first>>>(device, 1);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(host_writes_the_older_side) {
    Device device;
    Heap host;
    REQUIRE(!cuw_pair(host.at, device.at, SIZE));
    poke<<<1, 1>>>(device, 0);
    REQUIRE(bug || !cudaMemcpy(host, device, SIZE, TO_HOST));
    *(volatile char *)(host + 1) = 1;
}

SCENARIO(download_into_read_only_registration) {
    Device device;
    Heap host;
    MUST(cudaHostRegister(host, SIZE, cudaHostRegisterReadOnly));
    bug ? cudaMemcpy(host, device, SIZE, TO_HOST) : cudaMemcpy(device, host, SIZE, TO_DEVICE);
    MUST(cudaHostUnregister(host));
}
