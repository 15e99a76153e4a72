/* A copy from a block beside kernels that were given it, which only their replays can tell apart.
 */
#include "base/locks.h"
#include "checkers/race/history.h"
#include "core/kernels/argument_uses.h"
#include "stack/depot.h"
#include "support/test.h"
#include "sync/streams.h"

static const char move[] = "move", peek[] = "peek";

static void add_uses(void) {
    cuw_lock(CUW_LOCK_ORDER);
    cuw_argument_uses_add(move, 0, 0, CUW_SEEN_READ);
    cuw_argument_uses_add(move, 0, 8, CUW_SEEN_WRITTEN);
    cuw_argument_uses_add(peek, 0, 0, CUW_SEEN_WRITTEN);
    cuw_argument_uses_add(peek, 1, 0, CUW_SEEN_READ);
    cuw_unlock(CUW_LOCK_ORDER);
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

TEST_NEEDING(a_download_races_with_the_kernels_that_store, HOST_BACKEND) {
    const cuw_access download = {CUW_READS, .what = "download"},
                     stores = {CUW_PASSED_TO_KERNEL, .what = move, .offset = 8},
                     loads = {CUW_PASSED_TO_KERNEL, .what = peek, .parameter = 1};
    cuw_stream compute = (cuw_stream)0x100, transfer = (cuw_stream)0x200;
    cuw_streams_created(compute, 1);
    cuw_streams_created(transfer, 1);
    add_uses();
    ck_assert(!use(loads, compute) &&
              !use((cuw_access){CUW_PASSED_TO_KERNEL, .what = move}, compute));
    ck_assert(!use((cuw_access){CUW_PASSED_TO_KERNEL, .what = "unknown"}, compute));
    ck_assert(!use(download, transfer) && !use(loads, compute));
    ck_assert_int_eq(use(stores, compute), CUW_LIKELY_RACE);
    ck_assert(!use(loads, compute));
    ck_assert_int_eq(use(download, transfer), CUW_LIKELY_RACE);
    ck_assert_str_eq(earlier.what, "move");
}
