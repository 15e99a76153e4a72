/* A runtime program after the rename, with some calls left as they were. */
#include "../scenario.h"
#include <cuwarden/cuwarden.h>

static __global__ void set(float *to, float value, long long delay) {
    for (long long start = clock64(); clock64() - start < delay;) {
    }
    *to = value;
}

/* On the legacy stream the copy would not be captured. */
SCENARIO(keeps_the_per_thread_stream) {
    float *device, *pinned;
    REQUIRE(!cuw_malloc(&device, sizeof *device) && !cuw_malloc_host(&pinned, sizeof *pinned));
    cudaGraph_t graph;
    size_t nodes;
    REQUIRE(!cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    REQUIRE(!cuw_memcpy_async(pinned, device, sizeof *device, cudaMemcpyDeviceToHost));
    REQUIRE(!cudaStreamEndCapture(0, &graph) && !cudaGraphGetNodes(graph, NULL, &nodes));
    REQUIRE(nodes == 1);
    REQUIRE(!cuw_free(device) && !cuw_free_host(pinned));
}

SCENARIO(mixes_with_plain_calls) {
    float *ours, *theirs, host = 0;
    REQUIRE(cudaSetDevice(99) != cudaSuccess);
    REQUIRE(!cuw_malloc(&ours, sizeof host) && !cudaMalloc(&theirs, sizeof host));
    REQUIRE(cuw_set_device(0) == CUW_OK && cudaGetLastError() == cudaErrorInvalidDevice);
    set<<<1, 1>>>(ours, 4, 0);
    REQUIRE(!cuw_memcpy(theirs, ours, sizeof host, cudaMemcpyDeviceToDevice));
    REQUIRE(!cuw_memcpy(&host, theirs, sizeof host, cudaMemcpyDeviceToHost) && host == 4);
    REQUIRE(!cudaFree(ours) && !cuw_free(theirs) && !cudaGetLastError());
}

SCENARIO(a_free_waits_for_kernels) {
    float *device, *pinned;
    cudaStream_t stream;
    REQUIRE(!cuw_new(&device, 1) && !cuw_new_host(&pinned, 1, CUW_ZERO));
    REQUIRE(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    set<<<1, 1, 0, stream>>>(pinned, 4, 100000000);
    REQUIRE(!cuw_free(device) && *pinned == 4);
    REQUIRE(!cuw_free_host(pinned));
}

SCENARIO(plain_reset) {
    float *device;
    REQUIRE(!cuw_new(&device, 1));
    REQUIRE(bug || !cuw_free(device));
    REQUIRE(!cudaDeviceReset());
    REQUIRE(!cuw_new(&device, 100000) && !cuw_zero(device, 100000) && !cuw_free(device));
}

SCENARIO(kernel_fault) {
    set<<<1, 1>>>(NULL, 4, 0);
    REQUIRE(cuw_device_synchronize() == CUW_ERROR_KERNEL_FAULT);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
