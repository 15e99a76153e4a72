/* Measures single calls of the API and of the registry, against the bare backend in the same run.
 * CUDA takes minutes for a million allocations, so the measurements that need so many, and never
 * reach the device, run with backend=host. */
#include "ops/copy.h"
#include "runtime/start.h"
#include "timing.h"
#include <malloc.h>
#include <string.h>

enum { FEW = 1000, MANY = 1000000, BLOCK_BYTES = 128 };

static const cuw_memory device = {.space = CUW_SPACE_DEVICE};
static char *blocks[MANY];

static void pairs(size_t bytes) {
    void *block;
    double plain, ours;
    TIME(plain, 2000,
         MUST(cuw_device->acquire(&device, bytes, &block) || cuw_device->release(&device, block)));
    TIME(ours, 10000, MUST(cuw_malloc(&block, bytes) || cuw_free(block)));
    printf("| Allocate and free %zu KiB | %.1f us, %.2f times plain CUDA |\n", bytes >> 10,
           ours * 1e6, ours / plain);
}

static cuw_result move_nothing(const void *unused) {
    (void)unused;
    return CUW_RESULT_OK;
}

/* Returns a copy between the interiors of two scattered blocks, which is the slowest to look up. */
static cuw_transfer next_copy(size_t live) {
    static size_t at;
    at = (at + 7919) % live;
    uintptr_t to = (uintptr_t)blocks[at] + 8, from = (uintptr_t)blocks[at * 31 % live] + 72;
    return (cuw_transfer){.to = cuw_operand_of(cuw_region_linear(to, 32), CUW_SIDE_DEVICE),
                          .from = cuw_operand_of(cuw_region_linear(from, 32), CUW_SIDE_DEVICE),
                          .async = true,
                          .stream = CUW_STREAM_LEGACY};
}

/* Does all the work of a checked copy, except for moving the data. */
static bool is_valid(cuw_transfer copy) {
    cuw_call call = {.name = "copy", .is_api = true};
    if (cuw_call_begin(&call))
        cuw_check_transfers(&call, &copy, 1, &(cuw_real_call){move_nothing, NULL});
    cuw_call_end(&call);
    return !call.status;
}

static void validation(size_t live) {
    double plain, ours;
    TIME(plain, 20000, cuw_transfer copy = next_copy(live); MUST(cuw_device->transfer(&copy)));
    TIME(ours, 200000, MUST(!is_valid(next_copy(live))));
    printf("| Validate a copy among %zu blocks | %.2f us, %.2f times a 32-byte copy on %s |\n",
           live, ours * 1e6, ours / plain, cuw_device->name);
}

static double heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

/* Allocates blocks[from] to blocks[to - 1], and returns the heap bytes that each block takes. */
static double allocate(size_t from, size_t to) {
    double before = heap_in_use();
    for (size_t i = from; i < to; i++)
        MUST(cuw_malloc(&blocks[i], BLOCK_BYTES) || cuw_keep(blocks[i]));
    return (heap_in_use() - before) / (double)(to - from);
}

static void memory_of_a_block(void) {
    double ours = allocate(FEW, MANY), before = heap_in_use();
    void *block;
    for (size_t i = 0; i < MANY; i++)
        MUST(cuw_device->acquire(&device, BLOCK_BYTES, &block));
    double plain = (heap_in_use() - before) / MANY;
    printf("| Heap for each of %d live blocks | %.0f bytes, beside the backend's %.0f |\n", MANY,
           ours - plain, plain);
}

static void memory_over_time(int millions) {
    double early = 0;
    for (int i = 0; i < millions * MANY; i++) {
        void *block;
        MUST(cuw_malloc(&block, 1 + (size_t)i % 4 * 512) || cuw_free(block));
        early = i == MANY / 10 ? heap_in_use() : early;
    }
    printf("| Heap after %d million pairs | %.1f MB, %.2f times that after 100,000 |\n", millions,
           heap_in_use() / 1e6, heap_in_use() / early);
}

int main(void) {
    setlinebuf(stdout);
    printf("\n| Call | Cost |\n|---|---|\n");
    allocate(0, FEW);
    validation(FEW);
    if (!strcmp(cuw_backend_name(), "cuda")) {
        pairs(4 << 10);
        pairs(4 << 20);
    } else {
        memory_over_time(10);
        memory_of_a_block();
        validation(MANY);
    }
    return 0;
}
