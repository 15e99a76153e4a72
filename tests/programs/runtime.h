/* Helpers of the scenarios that use the plain runtime and know nothing of cuwarden. */
#ifndef TESTS_PROGRAMS_RUNTIME_H
#define TESTS_PROGRAMS_RUNTIME_H

#include "scenario.h"
#include <climits>
#include <cuda_runtime.h>
#include <vector>

#define MUST(call) REQUIRE((call) == cudaSuccess)

const size_t SIZE = 3000;
const cudaMemcpyKind TO_DEVICE = cudaMemcpyHostToDevice, TO_HOST = cudaMemcpyDeviceToHost,
                     ON_DEVICE = cudaMemcpyDeviceToDevice, INFERRED = cudaMemcpyDefault;

/* Zeroed memory that is freed with its scope. */
template <cudaError_t (*acquire)(void **, size_t), cudaError_t (*release)(void *)> struct Block {
    char *at;
    explicit Block(size_t bytes = SIZE) {
        MUST(acquire((void **)&at, bytes));
        MUST(cudaMemset(at, 0, bytes));
        MUST(cudaDeviceSynchronize());
    }
    ~Block() { release(at); }
    operator char *() const { return at; }
};
using Device = Block<cudaMalloc, cudaFree>;
using Pinned = Block<cudaMallocHost, cudaFreeHost>;

template <class Element> struct Array {
    Element *at;
    explicit Array(const std::vector<Element> &values) {
        MUST(cudaMalloc(&at, values.size() * sizeof *at));
        MUST(cudaMemcpy(at, values.data(), values.size() * sizeof *at, TO_DEVICE));
        MUST(cudaDeviceSynchronize());
    }
    Array(std::initializer_list<Element> values) : Array(std::vector<Element>(values)) {}
    explicit Array(size_t count, Element value = Element())
        : Array(std::vector<Element>(count, value)) {}
    Array(const Array &) = delete;
    ~Array() { cudaFree(at); }
    operator Element *() const { return at; }
    Element get(size_t index) const {
        Element value;
        MUST(cudaMemcpy(&value, at + index, sizeof value, TO_HOST));
        return value;
    }
};

struct Heap {
    char *at;
    explicit Heap(size_t bytes = SIZE) : at((char *)calloc(bytes, 1)) {}
    ~Heap() { free(at); }
    operator char *() const { return at; }
};

struct Stream {
    cudaStream_t handle;
    explicit Stream(unsigned flags = cudaStreamNonBlocking) {
        MUST(cudaStreamCreateWithFlags(&handle, flags));
    }
    ~Stream() { cudaStreamDestroy(handle); }
    operator cudaStream_t() const { return handle; }
};

/* Looks up a function of the driver through the runtime. Returns null if there is none. */
template <class Function> static Function *driver_function(const char *name) {
    void *found;
#if CUDART_VERSION >= 12050
    MUST(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault));
#else
    MUST(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault));
#endif
    return (Function *)found;
}

static __global__ void poke(char *block, long offset) {
    block[offset] = 1;
}

#endif
