/* Red zones, poison, unwritten memory and pools. The backend's unchecked fill plays the kernel. */
#include "allocator/quarantine.h"
#include "device/device.h"
#include "support/test.h"

static void stray(void *at, size_t bytes) {
    cuw_transfer fill = {
        .to = cuw_operand_of(cuw_region_linear((uintptr_t)at, bytes), CUW_SIDE_DEVICE),
        .is_fill = true,
        .value = 0x5a,
        .stream = CUW_STREAM_LEGACY};
    ck_assert_int_eq(
        cuw_device->synchronize() | cuw_device->transfer(&fill) | cuw_device->synchronize(), 0);
}

static void download(const void *block, size_t bytes) {
    void *host = malloc(bytes);
    ASSERT_OK(cuw_memcpy(host, block, bytes, CUW_DEVICE_TO_HOST));
    free(host);
}

static const size_t sizes[] = {1, 255, 256, 4001, 4096, CUW_MIB, 2 * CUW_MIB, 300 * CUW_MIB + 3};

TEST_CASES(the_first_byte_past_a_block_is_checked_at_its_free, 0, 3 * CUW_COUNT(sizes)) {
    size_t bytes = sizes[_i / 3];
    char *block, expected[128];
    if (_i % 3 == 1)
        bytes = cuw_min(bytes, 4 * CUW_MIB);
    ASSERT_OK(_i % 3 == 0   ? cuw_malloc(&block, bytes)
              : _i % 3 == 1 ? cuw_malloc_host(&block, bytes)
                            : cuw_malloc_async(&block, bytes, NULL));
    stray(block + bytes - 1, 2);
    ASSERT_OK(_i % 3 == 2 ? cuw_free_async(block, NULL)
                          : cuw_free_at(block, CUW_RELEASE_ANY, NULL, NULL));
    ASSERT_OK(cuw_device_synchronize());
    snprintf(expected, sizeof expected,
             "past the end of \"block\", at offsets %zu to %zu; found 5a", bytes, bytes);
    ASSERT_FOUND("kernel-overflow", expected);
}

TEST(a_free_in_an_idle_stream_does_not_overtake_the_arming) {
    cuw_stream busy, idle;
    char *large, *block;
    ASSERT_OK(cuw_stream_create_with_flags(&busy, CUW_STREAM_NON_BLOCKING));
    ASSERT_OK(cuw_stream_create_with_flags(&idle, CUW_STREAM_NON_BLOCKING));
    ASSERT_OK(cuw_malloc(&large, 256 * CUW_MIB));
    ASSERT_OK(cuw_malloc_async(&block, 100, idle)); /* a pool's first allocation may wait */
    for (int i = 0; i < (test_on_gpu() ? 200 : 1); i++)
        ASSERT_OK(cuw_memset_async(large, 0, 256 * CUW_MIB, busy));
    ASSERT_OK(cuw_malloc_async(&block, 100, busy));
    ASSERT_OK(cuw_free_async(block, idle));
    ASSERT_OK(cuw_device_synchronize());
    ASSERT_OK(cuw_check_zones());
    ck_assert_int_eq(findings_held(), 0);
}

TEST(a_request_finds_each_damage_once) {
    static char *blocks[3000];
    for (size_t i = 0; i < CUW_COUNT(blocks); i++)
        ASSERT_OK(cuw_malloc(&blocks[i], 100));
    ASSERT_OK(cuw_check_zones());
    stray(blocks[7] + 102, 9);
    stray(blocks[2999] + 102, 9);
    ASSERT_FAILS(cuw_check_zones(), "kernel-overflow", "offsets 102 to 110; found 5a 5a ...");
    ASSERT_FOUND("kernel-overflow", "offsets 102 to 110");
    ASSERT_OK(cuw_check_zones());
    for (size_t i = 0; i < CUW_COUNT(blocks); i++)
        ASSERT_OK(cuw_free(blocks[i]));
}

TEST_NEEDING(the_front_of_even_the_first_block_is_guarded, HOST_BACKEND) {
    char *first, *second;
    ck_assert(!cuw_new(&first, 512) && !cuw_new(&second, 512));
    stray(first - 4, 4);
    stray(second - 400, 400);
    ASSERT_FAILS(cuw_check_zones(), "kernel-overflow",
                 "before the start of \"first\", at offsets -4 to -1");
    ASSERT_FOUND("kernel-overflow", "before the start of \"second\"");
    ASSERT_FAILS(cuw_memset(second - 8, 0, 8), "out-of-bounds",
                 "8 bytes before the start of \"second\"");
    ck_assert(!cuw_free(first) && !cuw_free(second));
}

TEST_NEEDING(a_wait_sweeps, HOST_BACKEND) {
    char *block;
    ASSERT_OK(cuw_new(&block, 8));
    stray(block + 8, 1);
    ASSERT_OK(cuw_stream_synchronize(NULL));
    ASSERT_FOUND("kernel-overflow", "\"block\"");
    ASSERT_OK(cuw_free(block));
}

TEST(the_hundredth_block_of_a_size_is_guarded_like_the_first) {
    char *blocks[150];
    for (int i = 0; i < 150; i++)
        ASSERT_OK(cuw_new(&blocks[i], 77));
    download(blocks[100], 77);
    ASSERT_FOUND("uninitialized", "76 bytes");
    stray(blocks[100] + 77, 1);
    stray(blocks[149] + 78, 1);
    for (int i = 0; i < 150; i++)
        ASSERT_OK(cuw_free(blocks[i]));
    ASSERT_FOUND("kernel-overflow", "offsets 77 to 77");
    ASSERT_FOUND("kernel-overflow", "offsets 78 to 78");
    ASSERT_FAILS(cuw_free(blocks[149]), "double-free", "already freed");

    stray(blocks[149], 1);
    ck_assert_int_eq(cuw_check_zones(), CUW_ERROR_KERNEL_OVERFLOW);
    ASSERT_FOUND("use-after-free", "offsets 0 to 0");
}

TEST(a_pointer_just_past_pinned_memory_is_out_of_bounds) {
    char *pinned;
    ASSERT_OK(cuw_new_host(&pinned, 1000));
    ASSERT_FAILS(cuw_check_host(pinned + 1000, 4), "out-of-bounds", "\"pinned\"");
    ASSERT_OK(cuw_free_host(pinned));
}

TEST_CASES(a_late_write_is_found_at_the_latest_when_the_block_leaves, 0, 2) {
    char *old, *other;
    ASSERT_OK(_i ? cuw_malloc_async(&old, CUW_MIB, NULL) : cuw_malloc(&old, CUW_MIB));
    ASSERT_OK(_i ? cuw_free_async(old, NULL) : cuw_free(old));
    stray(old + 900000, 4);
    for (int i = 0; i < 20; i++) {
        size_t bytes = (8 + 2 * (size_t)i) * CUW_MIB; /* one of the same size would be used again */
        ASSERT_OK(_i ? cuw_malloc_async(&other, bytes, NULL) : cuw_malloc(&other, bytes));
        ASSERT_OK(_i ? cuw_free_async(other, NULL) : cuw_free(other));
        ASSERT_OK(cuw_device_synchronize());
    }
    ASSERT_FOUND("use-after-free", "\"old\" after it was freed, at offsets 900000 to 900003");
}

TEST(a_block_that_is_used_again_is_like_new_and_not_a_recent_one) {
    char *block = NULL, *previous;
    for (int i = 0; i < 60; i++) {
        previous = block;
        ASSERT_OK(cuw_new(&block, 9 * CUW_MIB - i));
        ck_assert_ptr_ne(block, previous);
        download(block + 9 * CUW_MIB - 128, 64);
        ASSERT_FOUND("uninitialized", "64 bytes");
        stray(block + 9 * CUW_MIB - i, 1);
        ASSERT_OK(cuw_free(block));
        ASSERT_FOUND("kernel-overflow", "past the end");
    }
}

/* The sizes are padded to one extent. */
TEST(a_stream_ordered_block_that_is_used_again_is_like_new) {
    for (size_t i = 0; i < 150; i++) {
        size_t bytes = CUW_MIB + 1 + i % 3 * 64;
        char *block;
        ASSERT_OK(cuw_malloc_async(&block, bytes, NULL));
        download(block + bytes - 65, 64);
        ASSERT_FOUND("uninitialized", "64 bytes");
        stray(block + bytes - 1, 1 + i % 2);
        ASSERT_OK(cuw_free_async(block, NULL));
        ASSERT_OK(cuw_device_synchronize());
        if (i % 2)
            ASSERT_FOUND("kernel-overflow", "past the end");
    }
}

TEST(blocks_that_have_served_their_time_all_go_back_to_cuda) {
    static char *blocks[12000];
    size_t held = 0;
    for (size_t i = 0; i < CUW_COUNT(blocks); i++)
        ck_assert(!cuw_malloc(&blocks[i], 100));
    for (size_t i = 0; i < CUW_COUNT(blocks); i++)
        ck_assert(!cuw_free(blocks[i]));
    for (int drained = 0; drained < 2; drained++, held = 0) {
        for (size_t i = 0; i < CUW_COUNT(blocks); i++) {
            uint64_t id = 0;
            held += !cuw_device->identify((uintptr_t)blocks[i], &id) && id;
        }
        ck_assert_msg(drained ? held < 10 : held > 5000 && held < 8192, "%zu held", held);
        cuw_quarantine_drain();
    }
}

TEST(a_download_of_any_unwritten_run_warns) {
    for (size_t from = 0; from <= 200 - 32; from += 4) {
        char *block, expected[64];
        ASSERT_OK(cuw_new(&block, 200));
        ck_assert(!cuw_memset(block, 1, from) &&
                  !cuw_memset(block + from + 32, 1, 200 - 32 - from));
        download(block + (from > 0), 200 - (from > 0));
        snprintf(expected, sizeof expected, "32 bytes that were never written, at offset %zu",
                 from);
        ASSERT_FOUND("uninitialized", expected);
        ASSERT_OK(cuw_memset(block + from, 1, 4));
        download(block, 200);
        if (from == 200 - 32)
            ASSERT_FOUND("uninitialized", "28 bytes that were never written, at offset 172");
        ASSERT_OK(cuw_free(block));
    }
}

/* Each row has the size of a block, how much of it is written, and whether the rest warns. */
static const size_t tails[][3] = {{1, 0, true},    {4, 0, true},       {8, 0, true},
                                  {12, 8, true},   {4000, 3996, true}, {4112, 4096, true},
                                  {16, 12, false}, {88, 84, false},    {64, 48, false}};

TEST_CASES(an_unwritten_flag_or_tail_warns_unless_it_may_be_padding, 0, CUW_COUNT(tails)) {
    char *block;
    ASSERT_OK(cuw_new(&block, tails[_i][0]));
    ASSERT_OK(cuw_memset(block, 1, tails[_i][1]));
    download(block, tails[_i][0]);
    if (tails[_i][2])
        ASSERT_FOUND("uninitialized", "never written");
    ASSERT_OK(cuw_free(block));
}

TEST(the_padding_of_the_last_struct_of_an_array_is_no_tail) {
    char *structs;
    ASSERT_OK(cuw_new(&structs, 1600));
    ASSERT_OK(cuw_memset_2d(structs, 16, 1, 12, 100));
    download(structs, 1600);
    ASSERT_OK(cuw_free(structs));
}

TEST_CASES(uploaded_words_are_written_even_if_they_equal_the_fill, 0, 2) {
    uint32_t words[100] = {0}, *block;
    for (size_t i = _i ? 0 : 50; i < (_i ? 100U : 51); i++)
        words[i] = 0x7ffbad11;
    ASSERT_OK(cuw_new(&block, 100));
    ASSERT_OK(cuw_copy(block, words, 100, CUW_INFER));
    download(block + 50, sizeof *block);
    download(block, sizeof words);
    ASSERT_OK(cuw_free(block));
}

TEST(new_memory_is_nan_and_its_end_is_searched_in_a_large_download) {
    const size_t count = 5000001;
    double *block, first[2];
    ASSERT_OK(cuw_new(&block, count));
    ASSERT_OK(cuw_copy(first, block, 2, CUW_INFER));
    ck_assert(__builtin_isnan(first[1]));
    ASSERT_FOUND("uninitialized", "16 bytes");
    ASSERT_OK(cuw_zero(block, count - 4));
    download(block, count * sizeof *block);
    ASSERT_FOUND("uninitialized", "32 bytes");
    ASSERT_OK(cuw_free(block));
}

TEST(padding_is_not_unwritten_data) {
    char *grid, *structs;
    size_t pitch;
    ASSERT_OK(cuw_malloc_pitch(&grid, &pitch, 40, 1));
    ASSERT_OK(cuw_memset(grid, 1, 40));
    download(grid, pitch);
    ASSERT_OK(cuw_new(&structs, 640));
    ASSERT_OK(cuw_memset_2d(structs, 64, 1, 8, 8));
    download(structs, 512);
    ck_assert_int_eq(findings_held(), 0);
    download(structs, 640);
    ASSERT_FOUND("uninitialized", "184 bytes");
    ck_assert(!cuw_free(grid) && !cuw_free(structs));
}

TEST(a_queued_download_is_searched_after_the_wait) {
    cuw_stream stream;
    char *block, *pinned;
    ck_assert(!cuw_stream_create(&stream) && !cuw_new(&block, 64) && !cuw_new_host(&pinned, 64));
    ASSERT_OK(cuw_copy_async(pinned, block, 64, CUW_DEVICE_TO_HOST, stream));
    ck_assert_int_eq(findings_held(), 0);
    ASSERT_OK(cuw_stream_synchronize(stream));
    ASSERT_FOUND("uninitialized", "\"block\"");
    ck_assert(!cuw_stream_destroy(stream) && !cuw_free(block) && !cuw_free_host(pinned));
}

TEST(sub_blocks_get_bounds_zones_and_lifetimes) {
    cuw_pool *pool, *other;
    char *arena;
    ck_assert(!cuw_new(&arena, 4096) && !cuw_pool_create(&pool, "pool") &&
              !cuw_pool_create(&other, "other"));
    ASSERT_OK(cuw_pool_carve(pool, arena, 100, 28, "a", NULL));
    ASSERT_OK(cuw_pool_carve(pool, arena + 128, 100, 0, "b", NULL));
    ASSERT_FAILS(cuw_pool_carve(pool, arena + 120, 4, 0, "c", NULL), "overlap", "\"a\"");
    ASSERT_FAILS(cuw_pool_carve(pool, arena + 4000, 96, 1, "c", NULL), "out-of-bounds",
                 "\"arena\"");
    ck_assert_str_eq(test_query(arena + 130).label, "b");
    ASSERT_FAILS(cuw_memset(arena + 128, 0, 101), "out-of-bounds", "\"b\"");
    stray(arena + 100, 1);
    ASSERT_FAILS(cuw_check_zones(), "kernel-overflow", "past the end of \"a\"");
    ASSERT_FAILS(cuw_pool_return(other, arena, NULL), "wrong-owner", "another pool's");
    ASSERT_FAILS(cuw_pool_return(pool, arena + 1, NULL), "invalid-free", "not the start");
    stray(arena + 127, 1);
    ASSERT_OK(cuw_pool_return(pool, arena, NULL));
    ASSERT_OK(cuw_device_synchronize());
    ASSERT_FOUND("kernel-overflow", "\"b\"");
    ASSERT_FAILS(cuw_pool_return(pool, arena, NULL), "double-free", "already");
    ASSERT_FAILS(cuw_memset(arena, 0, 1), "use-after-free", "\"a\"");
    ASSERT_OK(cuw_memset(arena, 0, 4096));
    ASSERT_FAILS(cuw_pool_destroy(pool, (cuw_leftovers)8), "bad-argument", "cuw_pool_destroy");
    ASSERT_FAILS(cuw_pool_destroy(pool, CUW_REPORT_LEFTOVERS), "leak", "1 pool block \"b\"");
    ASSERT_OK(cuw_memset(arena, 0, 1000));
    ASSERT_OK(cuw_pool_carve(other, arena, 10, 10, "d", NULL));
    ASSERT_OK(cuw_free(arena));
    ASSERT_FOUND("leak", "\"d\" still live when its arena is freed");
    ASSERT_OK(cuw_pool_destroy(other, CUW_REPORT_LEFTOVERS));
}

TEST_CASES(clearing_a_whole_arena_keeps_its_zones, 0, 2) {
    cuw_pool *pool;
    char *arena;
    ck_assert(!cuw_new(&arena, 4096) && !cuw_pool_create(&pool, "pool"));
    ASSERT_OK(cuw_pool_carve(pool, arena + (_i ? 512 : 0), 100, 28, "a", NULL));
    ASSERT_OK(cuw_pool_carve(pool, arena + 1024, 100, 28, "b", NULL));
    stray(arena + 1124, 1);
    ASSERT_OK(cuw_memset(arena, 0, _i ? 2048 : 4096));
    cuw_check_zones();
    ASSERT_FOUND("kernel-overflow", "past the end of \"b\"");
    ck_assert_int_eq(findings_held(), 0);
    stray(arena + 1125, 1);
    ASSERT_FAILS(cuw_check_zones(), "kernel-overflow", "offsets 101 to 101");
    ck_assert(!cuw_pool_destroy(pool, CUW_FREE_LEFTOVERS) && !cuw_free(arena));
}
