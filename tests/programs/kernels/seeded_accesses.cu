/* Makes random accesses at and around the edges of blocks, and prints what came of each: its
 * findings, the value that it loaded and a checksum of the memory. The rules for an access are
 * written once in PTX for --exact and once in C for --cpu, and both must print the same lines. */
#include "../runtime.h"
#include <cuwarden/cuwarden.h>
#include <random>

enum Effect { LOAD, STORE, UPDATE, EFFECTS };
enum { ACCESS_BITS = 8, BLOCKS = 4, SHARED_BYTES = 96 };

struct Access {
    Effect effect;
    char *const *pointer_in_memory;
    long offset;
    unsigned long long *loaded;
};

template <class T> __device__ __forceinline__ void perform(T *at, const Access &access) {
    if (access.effect == LOAD)
        *access.loaded = *at;
    else if (access.effect == STORE)
        *at = (T)0x1122334455667788;
    else if constexpr (sizeof(T) >= 4)
        atomicAdd(at, 3);
}

template <class T> __global__ void through_argument(char *pointer, Access access) {
    perform((T *)(pointer + access.offset), access);
}

template <class T> __global__ void through_loaded_pointer(char *, Access access) {
    perform((T *)(*access.pointer_in_memory + access.offset), access);
}

template <class T> __global__ void in_shared_array(char *, Access access) {
    __shared__ __align__(8) char array[SHARED_BYTES];
    for (int i = 0; i < SHARED_BYTES; i++)
        ((volatile char *)array)[i] = (char)i;
    perform((T *)(array + access.offset), access);
    *access.loaded += ((volatile char *)array)[SHARED_BYTES - 1];
}

template <class T>
static void (*const kernels_of[3])(char *, Access) = {
    through_argument<T>, through_loaded_pointer<T>, in_shared_array<T>};

static std::mt19937 generator;

static long below(long limit) {
    return (long)(generator() % limit);
}

static int print_finding(const cuw_finding *finding, void *) {
    printf("  %s: %s\n", finding->kind, finding->message);
    return 1;
}

/* Returns an offset near the start or the end of `bytes` bytes. Most offsets are aligned. */
static long offset_near_edge(long bytes, long width) {
    long offset = below(2) * bytes + below(5 * width) - 3 * width;
    return below(6) ? offset & -width : offset;
}

static void make_one_access() {
    char *blocks[BLOCKS];
    long sizes[BLOCKS], checksum = 0;
    for (int i = 0; i < BLOCKS; i++) {
        MUST(cudaMalloc(&blocks[i], sizes[i] = below(4) ? 1 + below(600) : 512));
        MUST(cudaMemset(blocks[i], 1 + i, sizes[i]));
    }
    int width_shift = below(4), route = below(3), home = below(BLOCKS - 1);
    int target = below(3) ? home : below(BLOCKS);
    long starts[] = {0, 0, sizes[home], below(sizes[home])};
    char *pointer = blocks[home] + starts[below(4)];
    long offset = offset_near_edge(route == 2 ? SHARED_BYTES : sizes[target], 1 << width_shift);
    Array<char *> pointer_in_memory{pointer};
    Array<unsigned long long> loaded{0};
    Access access = {(Effect)below(EFFECTS), pointer_in_memory,
                     route == 2 ? offset : blocks[target] + offset - pointer, loaded};
    MUST(cudaFree(blocks[BLOCKS - 1])); /* The last block is the target of uses after free. */
    void (*const *kernels[])(char *, Access) = {kernels_of<unsigned char>,
                                                kernels_of<unsigned short>, kernels_of<unsigned>,
                                                kernels_of<unsigned long long>};
    kernels[width_shift][route]<<<1, 1>>>(route ? nullptr : pointer, access);
    MUST(cudaDeviceSynchronize());
    for (int i = 0; i < BLOCKS - 1; i++) {
        std::vector<unsigned char> bytes(sizes[i]);
        MUST(cudaMemcpy(bytes.data(), blocks[i], sizes[i], TO_HOST));
        for (unsigned char byte : bytes)
            checksum = (checksum * 31 + byte) % 1000003;
        MUST(cudaFree(blocks[i]));
    }
    printf("route %d, effect %d, %d bytes at %ld of block %d through block %d: %llx, %ld\n", route,
           access.effect, 1 << width_shift, offset, target, home, loaded.get(0), checksum);
}

/* Each access gets a call stack of its own, so that no finding counts as a repeat of another. */
static void make_accesses(int bits) {
    if (!bits)
        return make_one_access();
    make_accesses(bits - 1);
    make_accesses(bits - 1);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    generator.seed(atoi(argv[1]));
    cuw_set_filter(print_finding, nullptr);
    make_accesses(ACCESS_BITS);
}
