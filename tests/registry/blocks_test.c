/* With invented addresses, far from any real ones. */
#include "registry/blocks.h"
#include "stack/depot.h"
#include "support/test.h"

static cuw_block add(uintptr_t start, size_t bytes) {
    cuw_block block = {.base = start,
                       .start = start,
                       .bytes = bytes,
                       .extent = bytes,
                       .label = "",
                       .flags = CUW_IS_KEPT};
    ck_assert(cuw_blocks_add(&block));
    return block;
}

/* These give the base of the block, or 0. */
static uintptr_t holding(uintptr_t address) {
    cuw_block block;
    return cuw_blocks_containing(address, &block) ? block.base : 0;
}

static uintptr_t first(uintptr_t from, uintptr_t to) {
    cuw_block block;
    return cuw_blocks_first(from, to, NULL, NULL, &block) ? block.base : 0;
}

TEST_NEEDING(the_index_finds_holders_and_neighbours, HOST_BACKEND) {
    cuw_block low = add(1000, 100);
    add(2000, 100);
    ck_assert(holding(1000) == 1000 && holding(1099) == 1000 && !holding(1100) && !holding(999));
    ck_assert(cuw_blocks_before(1999, &low) && low.base == 1000);
    ck_assert(first(1099, 3000) == 1000 && !first(1100, 2000) && first(1100, 2001) == 2000);
}

TEST_NEEDING(a_new_block_displaces_those_under_it, HOST_BACKEND) {
    cuw_block old = add(1024, 76);
    add(1100, 100);
    cuw_block wide = add(1024, 126);
    ck_assert(!cuw_blocks_refresh(&old) && cuw_blocks_refresh(&wide) && !holding(1160));
    ck_assert_uint_eq(cuw_blocks_count(), 1);
    ck_assert_uint_eq(cuw_blocks_stats(CUW_ALL_SPACES).live_bytes, 126);
    ck_assert_uint_eq(cuw_blocks_stats(CUW_ALL_SPACES).total_blocks, 3);
}

TEST_NEEDING(only_the_first_of_two_changes_succeeds, HOST_BACKEND) {
    cuw_block mine = add(1024, 100), yours = mine;
    ck_assert(cuw_blocks_change(&mine, CUW_BLOCK_FREEING));
    ck_assert(!cuw_blocks_change(&yours, CUW_BLOCK_FREEING));
}

TEST_NEEDING(a_free_counts_only_from_its_own_version, HOST_BACKEND) {
    cuw_block block = add(1024, 100);
    uint64_t before = cuw_blocks_version();
    cuw_blocks_change(&block, CUW_BLOCK_FREEING);
    uint64_t after = cuw_blocks_version();
    cuw_blocks_change(&block, CUW_BLOCK_RELEASED);
    ck_assert(block.freed_in > before && block.freed_in <= after);
}

/* UINT64_MAX if the address is not a plain case. */
static uint64_t plain_serial(uintptr_t address) {
    uint64_t serial;
    return cuw_blocks_plain_serials(&address, 1, &serial) ? serial : UINT64_MAX;
}

TEST_NEEDING(a_remembered_serial_follows_the_registry, HOST_BACKEND) {
    static const cuw_stack nowhere;
    for (int i = 0; i < 1100; i++) {
        cuw_block block = {.base = 4096,
                           .start = 4096,
                           .bytes = 100,
                           .extent = 100,
                           .label = "",
                           .allocated_at = &nowhere,
                           .space = CUW_SPACE_DEVICE,
                           .flags = CUW_IS_KEPT};
        ck_assert_uint_eq(plain_serial(4100), 0);
        for (int again = 0; again < 2; again++) { /* the second displaces the first */
            ck_assert(cuw_blocks_add(&block));
            ck_assert_uint_eq(plain_serial(4100), block.serial);
        }
        cuw_blocks_change(&block, CUW_BLOCK_FREEING);
        ck_assert_uint_eq(plain_serial(4100), UINT64_MAX);
        cuw_blocks_forget(&block);
    }
}

TEST_NEEDING(the_freed_list_is_bounded, HOST_BACKEND) {
    for (uintptr_t i = 1; i <= CUW_FREED_LIST_LENGTH + 1; i++) {
        cuw_block block = add(i * 16, 16);
        cuw_blocks_change(&block, CUW_BLOCK_RELEASED);
    }
    ck_assert(!holding(16) && holding(32));
}
