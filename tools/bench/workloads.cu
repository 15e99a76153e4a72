/* Plain CUDA programs that each stress one part of a checker. Without an argument, it lists them.
 * Each is sized to run for about two seconds on an H100. */
#include <cuda_runtime.h>
#include <string.h>
#include <thread>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <vector>

#include "timing.h"

static __global__ void triad(float *out, const float *in, size_t count) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = in[i] * 0.5f + 1;
}

static void step(float *out, const float *in, size_t count, cudaStream_t stream = 0) {
    triad<<<(count + 255) / 256, 256, 0, stream>>>(out, in, count);
}

struct Array {
    float *at;
    explicit Array(size_t count) {
        MUST(cudaMalloc(&at, count * sizeof *at) || cudaMemset(at, 0, count * sizeof *at));
    }
    ~Array() { cudaFree(at); }
};

static void iterate(size_t count, int steps, int wait_every, cudaStream_t stream) {
    Array a(count), b(count);
    MUST(cudaStreamSynchronize(0));
    for (int i = 1; i <= steps; i++) {
        step(i % 2 ? a.at : b.at, i % 2 ? b.at : a.at, count, stream);
        MUST(i % wait_every == 0 && cudaStreamSynchronize(stream));
    }
}

static void bandwidth() {
    iterate(1 << 28, 2500, 10, 0);
}

static void launches() {
    iterate(1024, 600000, 100, 0);
}

static void allocating() {
    const size_t count = 1 << 20;
    Array field(count);
    for (int i = 0; i < 15000; i++) {
        Array scratch(count), sums(1024);
        step(scratch.at, field.at, count);
        step(sums.at, scratch.at, 1024);
    }
}

static void stream_ordered() {
    const size_t count = 1024;
    Array field(count);
    cudaStream_t stream;
    MUST(cudaStreamCreate(&stream));
    for (int i = 1; i <= 400000; i++) {
        float *scratch;
        MUST(cudaMallocAsync(&scratch, count * sizeof *scratch, stream));
        step(scratch, field.at, count, stream);
        MUST(cudaFreeAsync(scratch, stream));
    }
    MUST(cudaStreamSynchronize(stream));
}

static void pipeline() {
    const size_t lanes = 4, count = 1 << 16;
    Array device(lanes * count);
    float *host;
    cudaStream_t streams[lanes];
    MUST(cudaMallocHost(&host, lanes * count * sizeof *host) || cudaDeviceSynchronize());
    memset(host, 0, lanes * count * sizeof *host);
    for (auto &stream : streams)
        MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (size_t i = 0; i < 190000; i++) {
        size_t at = i % lanes * count, bytes = count * sizeof *host;
        cudaStream_t stream = streams[i % lanes];
        MUST(cudaStreamSynchronize(stream));
        MUST(cudaMemcpyAsync(device.at + at, host + at, bytes, cudaMemcpyHostToDevice, stream));
        step(device.at + at, device.at + at, count, stream);
        MUST(cudaMemcpyAsync(host + at, device.at + at, bytes, cudaMemcpyDeviceToHost, stream));
    }
    MUST(cudaFreeHost(host));
}

static void many_blocks() {
    std::vector<float *> blocks(100000);
    for (auto &block : blocks)
        MUST(cudaMalloc(&block, 1024) || cudaMemset(block, 0, 1024));
    for (size_t i = 1; i <= 400000; i++) {
        step(blocks[i * 7919 % blocks.size()], blocks[i % blocks.size()], 256);
        MUST(i % 100 == 0 && cudaDeviceSynchronize());
    }
    for (auto block : blocks)
        MUST(cudaFree(block));
}

template <class Body> static void on_threads(int count, Body body) {
    std::vector<std::thread> all;
    while (count--)
        all.emplace_back(body);
    for (auto &thread : all)
        thread.join();
}

static void threads() {
    on_threads(8, [] { iterate(1024, 110000, 10, cudaStreamPerThread); });
}

/* Stresses malloc and free. Its one CUDA call makes it count as a CUDA program. */
template <int THREADS> static void host_heap() {
    MUST(cudaFree(0));
    on_threads(THREADS, [] {
        void *volatile held[64] = {};
        for (unsigned i = 0; i < 200000000; i++) {
            free(held[i % 64]);
            held[i % 64] = malloc(16 + i % 61 * 8);
        }
    });
}

struct ScatteredKey {
    unsigned round;
    __host__ __device__ unsigned operator()(long index) const {
        return (unsigned)(index + round) * 2654435761U;
    }
};

/* Stresses large allocations, because Thrust allocates scratch memory for each sort. */
static void sorts() {
    thrust::device_vector<unsigned> keys(4 << 20);
    for (unsigned round = 0; round < 4000; round++) {
        thrust::tabulate(keys.begin(), keys.end(), ScatteredKey{round});
        thrust::sort(keys.begin(), keys.end());
    }
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)();
    } all[] = {{"bandwidth", bandwidth},           {"launches", launches},
               {"allocating", allocating},         {"pipeline", pipeline},
               {"many_blocks", many_blocks},       {"threads", threads},
               {"host_heap", host_heap<1>},        {"host_heap_8", host_heap<8>},
               {"stream_ordered", stream_ordered}, {"sorts", sorts}};
    for (const auto &workload : all)
        if (argc < 2) {
            puts(workload.name);
        } else if (!strcmp(argv[1], workload.name)) {
            workload.run();
            return 0;
        }
    return argc > 1;
}
