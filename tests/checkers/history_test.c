/* A copy from a block beside kernels that were given it, which only their PTX can tell apart. */
#include "base/locks.h"
#include "checkers/race/history.h"
#include "core/images.h"
#include "stack/depot.h"
#include "support/shell.h"
#include "sync/streams.h"
#include <unistd.h>

static void add_image(void) {
    static _Alignas(8) char image[1 << 16];
    static struct {
        uint32_t magic, version;
        const void *data, *units;
    } wrapper = {0x466243b1, 1, image};
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/history.%d", getenv("BUILD"), getpid());
    outcome ran =
        shell("echo 'struct pair { int *from, *to; }; extern \"C\" {"
              "__global__ void move(pair p) { *p.to = *p.from; }"
              "__global__ void peek(int *to, int *from) { *to = *from; } }' >$WORK/k.cu && "
              "$NVCC -Wno-deprecated-gpu-targets -fatbin $WORK/k.cu -o %s",
              path);
    ASSERT_STATUS(ran, 0);
    FILE *file = fopen(path, "r");
    ck_assert(file && fread(image, 1, sizeof image, file));
    fclose(file);
    remove(path);
    cuw_images_add(&wrapper);
}

static const cuw_stack in_program = {.origin = CUW_MODULE_PROGRAM};
static const cuw_block block = {
    .base = 1UL << 40, .bytes = 100, .serial = 1UL << 40, .allocated_at = &in_program};
static cuw_access earlier;

static cuw_conflict use(cuw_access access, cuw_stream stream) {
    access.stream = stream;
    access.region = cuw_region_linear(block.base, block.bytes);
    ck_assert(cuw_streams_work(stream, &access.epoch));
    cuw_lock(CUW_LOCK_ORDER);
    cuw_conflict found = cuw_history_add(&block, &access, &earlier);
    cuw_unlock(CUW_LOCK_ORDER);
    return found;
}

TEST_NEEDING(a_download_races_with_the_kernels_that_store, TOOLKIT | NO_SANITIZER | HOST_BACKEND) {
    const cuw_access download = {CUW_READS, .what = "download"},
                     stores = {CUW_IS_GIVEN, .what = "move", .offset = 8},
                     loads = {CUW_IS_GIVEN, .what = "peek", .parameter = 1};
    cuw_stream compute = (cuw_stream)0x100, transfer = (cuw_stream)0x200;
    cuw_streams_created(compute, 1);
    cuw_streams_created(transfer, 1);
    add_image();
    ck_assert(!use(loads, compute) && !use((cuw_access){CUW_IS_GIVEN, .what = "move"}, compute));
    ck_assert(!use((cuw_access){CUW_IS_GIVEN, .what = "unknown"}, compute));
    ck_assert(!use(download, transfer) && !use(loads, compute));
    ck_assert_int_eq(use(stores, compute), CUW_LIKELY_RACE);
    ck_assert(!use(loads, compute));
    ck_assert_int_eq(use(download, transfer), CUW_LIKELY_RACE);
    ck_assert_str_eq(earlier.what, "move");
}
