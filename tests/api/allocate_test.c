#include "base/heap.h"
#include "device/device.h"
#include "support/test.h"

static bool holds(const void *block, size_t bytes, int value) {
    char *wanted = memset(malloc(bytes), value, bytes);
    size_t same;
    bool equal = !cuw_compare(block, wanted, bytes, &same) && same == bytes;
    free(wanted);
    return equal;
}

static void *allocate(cuw_space space, size_t bytes, unsigned flags, size_t alignment) {
    cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
    options.space = space;
    options.flags = flags;
    options.alignment = alignment;
    void *block;
    ASSERT_OK(cuw_alloc(&block, bytes, &options));
    return block;
}

static void release(void *block) {
    ASSERT_OK(cuw_free_at(block, CUW_RELEASE_ANY, NULL, NULL));
}

static void lives_and_dies(cuw_space space) {
    cuw_stats before = test_stats(space);
    char *block = allocate(space, 1001, CUW_ZERO, 0);
    cuw_pointer_info info = test_query(block + 1000);
    ck_assert(info.state == CUW_STATE_LIVE && info.space == space && info.device == 0);
    ck_assert(info.base == block && info.bytes == 1001 && info.offset == 1000);
    ck_assert_int_eq(test_query(block + 1001).state, CUW_STATE_UNKNOWN);
    ck_assert(holds(block, 1001, 0));
    ck_assert_uint_eq(test_stats(space).live_bytes, before.live_bytes + 1001);
    release(block);
    ck_assert_int_eq(test_query(block).state, CUW_STATE_FREED);
    cuw_stats after = test_stats(space);
    ck_assert(after.live_bytes == before.live_bytes && after.live_blocks == before.live_blocks);
    ck_assert_uint_eq(after.total_bytes, before.total_bytes + 1001);
    ck_assert_uint_eq(after.total_blocks, before.total_blocks + 1);
    ck_assert_uint_ge(after.peak_bytes, before.live_bytes + 1001);
}

TEST_CASES(a_block_lives_and_dies, 0, 2) {
    lives_and_dies(_i ? CUW_SPACE_PINNED : CUW_SPACE_DEVICE);
}

TEST_NEEDING(a_managed_block_suits_both_sides, OPT_IN_ON_GPU) {
    lives_and_dies(CUW_SPACE_MANAGED);
    int *both, value = 7;
    ASSERT_OK(cuw_new_managed(&both, 2));
    ASSERT_OK(cuw_copy(both, &value, 1, CUW_HOST_TO_DEVICE));
    ASSERT_OK(cuw_copy(both + 1, both, 1, CUW_DEVICE_TO_HOST));
    ASSERT_OK(cuw_device_synchronize());
    ck_assert_int_eq(both[1], 7);
    ASSERT_FAILS(cuw_free_host(both), "mismatched-free", "managed memory");
    ASSERT_OK(cuw_free(both));
}

TEST_NEEDING(a_block_stays_on_its_device, OPT_IN_ON_GPU) {
    void *block;
    ASSERT_OK(cuw_set_device(1));
    ASSERT_OK(cuw_malloc(&block, 10));
    ASSERT_OK(cuw_set_device(0));
    ASSERT_OK(cuw_realloc(&block, 20, 0));
    ck_assert_int_eq(test_query(block).device, 1);
    release(block);
}

TEST(labels_come_from_the_expression) {
    struct {
        float *velocity, *fields[2];
    } state;
    ASSERT_OK(cuw_new(&state.velocity, 3));
    ASSERT_OK(cuw_malloc((void **)&state.fields[0], 3));
    ASSERT_OK(cuw_malloc((void **)(&state.fields[1]), 3));
    ck_assert_str_eq(test_query(state.velocity).label, "state.velocity");
    ck_assert_uint_eq(test_query(state.velocity).bytes, 12);
    ck_assert_str_eq(test_query(state.fields[0]).label, "state.fields[0]");
    ck_assert_str_eq(test_query(state.fields[1]).label, "state.fields[1]");
    release(state.velocity), release(state.fields[0]), release(state.fields[1]);
}

TEST(sizes_never_wrap) {
    double *block = (double *)&block;
    size_t pitch;
    ASSERT_FAILS(cuw_new(&block, SIZE_MAX / 8 + 2), "bad-size", "too large");
    ck_assert_ptr_null(block);
    ASSERT_FAILS(cuw_calloc(&block, 1UL << 32, 1UL << 32), "bad-size", "too large");
    ASSERT_FAILS(cuw_malloc(&block, (size_t)-64), "bad-size", "-64");
    ASSERT_FAILS(cuw_malloc_pitch(&block, &pitch, 1UL << 40, 1UL << 40), "bad-size", "too large");
    ck_assert_int_eq(cuw_get_last_status(), CUW_ERROR_BAD_SIZE);
    ck_assert_int_eq(cuw_get_last_status(), CUW_OK);
}

TEST(zero_bytes_and_nulls_are_legal) {
    void *block = &block;
    ASSERT_OK(cuw_malloc(&block, 0));
    ck_assert_ptr_null(block);
    ASSERT_OK(cuw_memcpy(NULL, NULL, 0, CUW_HOST_TO_DEVICE));
    ASSERT_OK(cuw_memset(NULL, 0, 0));
    ASSERT_OK(cuw_free(NULL));
    ASSERT_OK(cuw_free_host(NULL));
}

TEST(bad_arguments_are_named) {
    void *block;
    cuw_alloc_options options = {0};
    ASSERT_FAILS(cuw_malloc(NULL, 8), "null-pointer", "address of the pointer");
    ASSERT_FAILS(cuw_malloc_aligned(&block, 8, 48), "bad-argument", "power of two");
    ASSERT_FAILS(cuw_alloc(&block, 8, &options), "bad-argument", "_INIT");
    ASSERT_FAILS(cuw_realloc(&block, 8, CUW_ASYNC), "bad-argument", "flags 0x20000");
    ASSERT_FAILS(cuw_new((float **)&block, 8, sizeof(float)), "bad-argument", "flags 0x4");
    ASSERT_OK(cuw_malloc(&block, 8));
    ASSERT_FAILS(cuw_realloc(block, 16, 0), "wrong-space", "that pointer's address");
    ASSERT_OK(cuw_free(block));
    ASSERT_FAILS(cuw_set_device(99), "cuda-error", "cuw_set_device failed");
}

TEST(blocks_are_aligned_as_asked) {
    for (size_t alignment = 1; alignment <= 4 * CUW_MIB; alignment *= 4) {
        char *block = allocate(alignment & 0x1111 ? CUW_SPACE_PINNED : CUW_SPACE_DEVICE, 100,
                               CUW_ZERO, alignment);
        ck_assert_uint_eq((uintptr_t)block % cuw_max(alignment, 256), 0);
        ASSERT_FAILS(cuw_memset(block, 0, 101), "out-of-bounds", "1 byte past");
        ASSERT_OK(cuw_realloc(&block, 5000, 0));
        ck_assert_uint_eq((uintptr_t)block % alignment, 0);
        release(block);
    }
}

TEST_CASES(reallocation_keeps_contents_and_label, 0, 2) {
    char *grown = allocate(_i ? CUW_SPACE_PINNED : CUW_SPACE_DEVICE, 100, 0, 0), *old = grown;
    ASSERT_OK(cuw_memset(grown, 7, 100));
    ASSERT_OK(cuw_realloc(&grown, 300, CUW_ZERO));
    ck_assert(holds(grown, 100, 7) && holds(grown + 100, 200, 0));
    ck_assert_str_eq(test_query(grown).label, "block");
    ck_assert_int_eq(test_query(grown).space, _i ? CUW_SPACE_PINNED : CUW_SPACE_DEVICE);
    ASSERT_FAILS(cuw_realloc(&old, 10, 0), "double-free", "already freed");
    ASSERT_OK(cuw_realloc(&grown, 50, 0));
    ck_assert(holds(grown, 50, 7) && test_query(grown).bytes == 50);
    ASSERT_OK(cuw_realloc(&grown, 0, 0));
    ck_assert_ptr_null(grown);
}

TEST(an_empty_buffer_grows_in_its_space_and_is_no_new_leak) {
    char *buffer = NULL;
    ASSERT_OK(cuw_realloc_host(&buffer, 10, 0));
    ck_assert_int_eq(test_query(buffer).space, CUW_SPACE_PINNED);
    cuw_checkpoint before = cuw_checkpoint_now();
    ASSERT_OK(cuw_realloc_host(&buffer, 20, 0));
    ASSERT_OK(cuw_check_leaks(before, cuw_checkpoint_now()));
    release(buffer);
}

TEST(a_failed_reallocation_leaves_the_block) {
    char *block = allocate(CUW_SPACE_DEVICE, 100, CUW_ZERO, 0), *same = block;
    ck_assert_int_eq(cuw_realloc(&block, (size_t)1 << 42, 0), CUW_ERROR_OUT_OF_MEMORY);
    ck_assert_int_eq(findings_take()->severity, CUW_SEVERITY_WARNING);
    ck_assert(block == same && holds(block, 100, 0));
    release(block);
}

TEST(a_stream_ordered_block_is_checked_like_others) {
    cuw_stream stream;
    char *block;
    ASSERT_OK(cuw_stream_create_with_flags(&stream, CUW_STREAM_NON_BLOCKING));
    ASSERT_OK(cuw_malloc_async(&block, 100, stream));
    ASSERT_OK(cuw_memset_async(block, 3, 100, stream));
    ASSERT_FAILS(cuw_memset_async(block, 3, 101, stream), "out-of-bounds", "\"block\"");
    ASSERT_OK(cuw_free_async(block, stream));
    ASSERT_FAILS(cuw_memset_async(block, 3, 1, stream), "use-after-free", "\"block\"");
    ASSERT_FAILS(cuw_free_async(block, stream), "double-free", "\"block\"");
    ASSERT_OK(cuw_stream_synchronize(stream));
    ASSERT_OK(cuw_stream_destroy(stream));
}

TEST(registered_memory_is_pinned_until_unregistered) {
    static char table[8192];
    char *device = allocate(CUW_SPACE_DEVICE, sizeof table, 0, 0);
    ASSERT_FAILS(cuw_host_register(table, sizeof table + 1, 0), "out-of-bounds", "8192-byte");
    ASSERT_OK(cuw_host_register(table, 4096, 0));
    ck_assert_int_eq(test_query(table + 9).space, CUW_SPACE_PINNED);
    ASSERT_FAILS(cuw_memcpy(device, table, 8192, CUW_INFER), "out-of-bounds", "\"table\"");
    ASSERT_FAILS(cuw_free_host(table), "mismatched-free", "registered memory");
    ASSERT_OK(cuw_host_unregister(table));
    ASSERT_OK(cuw_memcpy(device, table, 8192, CUW_INFER));
    ASSERT_FAILS(cuw_host_unregister(table), "invalid-free", "not registered");
    release(device);
}

TEST_NEEDING(the_quarantine_gives_way_to_a_full_card, WHOLE_CARD) {
    static void *blocks[4096];
    size_t count = 0;
    while (!cuw_malloc(&blocks[count], 100 * CUW_MIB))
        count++;
    ASSERT_FOUND("out-of-memory", "104857600 bytes");
    for (size_t round = 1; round <= 3; round++) {
        release(blocks[0]);
        ASSERT_OK(cuw_malloc(&blocks[0], 100 * CUW_MIB - round));
    }
    while (count)
        release(blocks[--count]);
}

TEST(each_failed_host_allocation_leaves_the_registry_right) {
    uint64_t live = test_stats(CUW_ALL_SPACES).live_blocks;
    int failures = 0;
    for (long nth = 1, left = 0; !left; nth++) {
        cuw_owner *owner = NULL;
        cuw_mirror mirror = {0};
        char *block = NULL, label[32];
        cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
        snprintf(label, sizeof label, "label %ld", nth);
        options.label = label;
        cuw_get_last_status();
        cuw_heap_fail_nth(nth);
        cuw_owner_create(&options.owner, label);
        owner = options.owner;
        size_t bytes = nth * 1024; /* a new size needs a new record */
        cuw_alloc(&block, bytes, &options);
        cuw_realloc(&block, bytes + 512, CUW_ZERO);
        if (!cuw_mirror_create(&mirror, bytes, 4, 0, NULL))
            cuw_mirror_expect_equal(&mirror);
        cuw_mirror_destroy(&mirror);
        cuw_free(block);
        cuw_owner_destroy(owner, CUW_FREE_LEFTOVERS);
        left = cuw_heap_fail_nth(0);
        cuw_status status = cuw_get_last_status();
        ck_assert(status == CUW_OK || status == CUW_ERROR_OUT_OF_MEMORY);
        failures += status != CUW_OK;
        while (findings_held())
            ASSERT_FOUND("out-of-memory", "");
        ck_assert_uint_eq(test_stats(CUW_ALL_SPACES).live_blocks, live);
    }
    ck_assert_int_ge(failures, 4);
}
