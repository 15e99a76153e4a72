/* Copies and fills through the plain runtime, each with a corrected twin. */
#include "../runtime.h"
#include <initializer_list>
#include <malloc.h>
#include <new>
#include <sys/mman.h>

SCENARIO(wrong_direction_goes_ahead) {
    Device from;
    Pinned to;
    MUST(cudaMemset(from, 5, SIZE));
    MUST(cudaMemcpy(to, from, SIZE, bug ? TO_DEVICE : TO_HOST));
    MUST(cudaDeviceSynchronize());
    REQUIRE(to[9] == 5);
}

SCENARIO(pageable_as_device_is_refused) {
    Heap a, b;
    REQUIRE(cudaMemcpy(a, b, SIZE, bug ? TO_DEVICE : cudaMemcpyHostToHost) ==
            (bug ? cudaErrorInvalidValue : cudaSuccess));
}

SCENARIO(overrun_gets_cudas_status) {
    Device block;
    cudaError_t wanted = bug ? cudaErrorInvalidValue : cudaSuccess;
    REQUIRE(cudaMemsetAsync(block + 1, 0, SIZE - !bug) == wanted && cudaGetLastError() == wanted);
}

SCENARIO(peer_overrun) {
    Device a, b;
    cudaMemcpyPeer(a, 0, b + bug, 0, SIZE);
}

SCENARIO(fill_2d_overrun) {
    Device block;
    cudaMemset2D(block, 100, 0, 10, 30 + bug);
}

SCENARIO(copy_3d_offset_overrun) {
    Device to(64 * 4 * 4), from(64 * 4 * 4);
    cudaMemcpy3DParms copy = {};
    copy.dstPtr = make_cudaPitchedPtr(to, 64, 64, 4);
    copy.srcPtr = make_cudaPitchedPtr(from, 64, 64, 4);
    copy.srcPos = make_cudaPos(8, 1, 2 + bug);
    copy.extent = make_cudaExtent(56, 3, 2);
    copy.kind = ON_DEVICE;
    cudaMemcpy3DAsync(&copy);
}

SCENARIO(batch_overrun) {
    Device a, b, source(2 * SIZE);
    Stream stream;
    void *to[] = {a, b};
    const void *from[] = {source, source};
    size_t sizes[] = {SIZE, SIZE + bug}, first = 0;
#if CUDART_VERSION >= 13000
    cudaMemcpyAttributes order = {};
    order.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, stream);
#else
    cudaMemcpyAsync(to[1], from[first], sizes[1], INFERRED, stream);
#endif
}

__device__ char variable[100];

SCENARIO(variable_overrun) {
    char host[101] = {7}, *address;
    MUST(cudaMemcpyToSymbol(variable, host, 100));
    MUST(cudaGetSymbolAddress((void **)&address, variable));
    cudaMemcpy(host + 1, address, 100, TO_HOST);
    REQUIRE(host[1] == 7);
    cudaMemcpy(host, address, 100 + bug, TO_HOST);
}

/* Every level of the heap's map, from the start of the block and from deep inside it. */
SCENARIO(heap_interior_overrun) {
    for (size_t bytes : {1, 17, 4095, 4096, 70001, 2097151, 2097152, 9000001}) {
        Device device(bytes + 1);
        Heap host(bytes);
        for (size_t at : {(size_t)0, bytes / 2, bytes - 1})
            REQUIRE(cudaMemcpy(host + at, device, bytes - at + bug, TO_HOST) ==
                    (bug ? cudaErrorInvalidValue : cudaSuccess));
    }
}

struct alignas(256) Aligned {
    char bytes[256];
};

SCENARIO(every_allocator_overrun) {
    Device device(1024);
    void *aligned = nullptr;
    REQUIRE(!posix_memalign(&aligned, 64, 512));
    void *blocks[] = {aligned,       aligned_alloc(64, 512), realloc(malloc(9000), 512),
                      new char[512], new Aligned[2],         new (std::nothrow) char[512]};
    for (void *block : blocks)
        REQUIRE(cudaMemcpy(block, device, 512 + bug, TO_HOST) ==
                (bug ? cudaErrorInvalidValue : cudaSuccess));
    free(blocks[0]), free(blocks[1]), free(blocks[2]);
    delete[](char *) blocks[3], delete[](Aligned *) blocks[4], delete[](char *) blocks[5];
}

SCENARIO(usable_size_is_usable) {
    Device device;
    Heap host(1);
    MUST(cudaMemcpy(host, device, malloc_usable_size(host), TO_HOST));
}

SCENARIO(new_still_throws) {
    Device device;
    volatile size_t huge = (size_t)1 << 60;
    try {
        REQUIRE(operator new(huge) == nullptr && false);
    } catch (const std::bad_alloc &) {
    }
}

static char *map_pages(int pages, int protection) {
    return (char *)mmap(NULL, pages * 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SCENARIO(download_to_read_only) {
    Device device;
    cudaMemcpy(map_pages(1, bug ? PROT_READ : PROT_READ | PROT_WRITE), device, SIZE, TO_HOST);
}

SCENARIO(upload_across_a_hole) {
    Device device(3 * 4096);
    char *pages = map_pages(3, PROT_READ);
    REQUIRE(!bug || !munmap(pages + 4096, 4096));
    cudaMemcpy(device, pages, 3 * 4096, TO_DEVICE);
}

SCENARIO(mapped_memory_as_device) {
    Device device;
    char *host, *view;
    MUST(cudaHostAlloc(&host, SIZE, cudaHostAllocMapped));
    MUST(cudaHostGetDevicePointer(&view, host, 0));
    MUST(cudaMemcpy(view, device, SIZE, ON_DEVICE));
    MUST(cudaFreeHost(host));
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
