/* With invented addresses, far from any real ones. */
#include "base/names.h"
#include "registry/blocks.h"
#include "support/test.h"

static cuw_block *add(uintptr_t start, size_t bytes) {
    return cuw_blocks_add(&(cuw_block){
        .base = start, .start = start, .bytes = bytes, .extent = bytes, .label = "", .kept = true});
}

TEST_NEEDING(the_index_finds_holders_and_neighbours, HOST_BACKEND) {
    cuw_block *low = add(1000, 100), *high = add(2000, 100);
    ck_assert_ptr_eq(cuw_blocks_holding(1000), low);
    ck_assert_ptr_eq(cuw_blocks_holding(1099), low);
    ck_assert_ptr_null(cuw_blocks_holding(1100));
    ck_assert_ptr_null(cuw_blocks_holding(999));
    ck_assert_ptr_eq(cuw_blocks_before(1999), low);
    ck_assert_ptr_eq(cuw_blocks_after(1000), high);
    ck_assert_ptr_null(cuw_blocks_overlapping(1100, 900));
    ck_assert_ptr_eq(cuw_blocks_overlapping(1100, 901), high);
}

TEST_NEEDING(a_new_block_displaces_those_under_it, HOST_BACKEND) {
    add(1000, 100);
    add(1100, 100);
    cuw_block *wide = add(1000, 150);
    ck_assert_ptr_eq(cuw_blocks_holding(1000), wide);
    ck_assert_ptr_null(cuw_blocks_holding(1160));
    ck_assert_uint_eq(cuw_blocks_stats(CUW_ALL_SPACES).live_bytes, 150);
}

TEST_NEEDING(a_block_of_the_same_shape_takes_over_the_record, HOST_BACKEND) {
    cuw_block first = *add(1024, 100), second = *add(1024, 100);
    ck_assert_ptr_null(cuw_blocks_again(&first));
    cuw_blocks_set_state(cuw_blocks_again(&second), CUW_BLOCK_RELEASED);
    ck_assert_int_eq(add(1024, 100)->state, CUW_BLOCK_LIVE);
    ck_assert_uint_eq(cuw_blocks_count(), 1);
    ck_assert_uint_eq(cuw_blocks_stats(CUW_ALL_SPACES).live_bytes, 100);
    ck_assert_uint_eq(cuw_blocks_stats(CUW_ALL_SPACES).total_blocks, 3);
}

TEST_NEEDING(a_free_counts_only_from_its_own_version, HOST_BACKEND) {
    cuw_block *block = add(1024, 100);
    uint64_t before = cuw_blocks_version();
    cuw_blocks_set_state(block, CUW_BLOCK_QUARANTINED);
    uint64_t after = cuw_blocks_version();
    cuw_blocks_set_state(block, CUW_BLOCK_RELEASED);
    ck_assert(!cuw_blocks_was_freed(block, before) && cuw_blocks_was_freed(block, after));
}

TEST_NEEDING(the_history_is_bounded, HOST_BACKEND) {
    for (uintptr_t i = 1; i <= CUW_FREED_LIST_LENGTH + 1; i++)
        cuw_blocks_set_state(add(i * 16, 16), CUW_BLOCK_RELEASED);
    ck_assert_ptr_null(cuw_blocks_holding(16));
    ck_assert_ptr_nonnull(cuw_blocks_holding(32));
}

TEST(equal_stacks_and_names_are_stored_once) {
    const cuw_stack *stacks[2];
    for (volatile int i = 0; i < 2; i++)
        stacks[i] = cuw_depot_capture("a.c", 1);
    ck_assert_ptr_eq(stacks[0], stacks[1]);
    ck_assert_ptr_ne(stacks[0], cuw_depot_capture("a.c", 1));
    ck_assert_ptr_eq(cuw_names_intern("abc", 9), cuw_names_intern("abcd", 3));
    ck_assert_str_eq(cuw_names_intern("a\xc3\xa9", 2), "a");
}
