/* Copies, fills, range checks, comparisons and mirrors. */
#include "support/test.h"
#include <sys/mman.h>

enum { N = 100 };

static int *device, *other, *pinned, host[N];

static void set_up(void) {
    for (int i = 0; i < N; i++)
        host[i] = i;
    ASSERT_OK(cuw_new(&device, N, CUW_ZERO));
    ASSERT_OK(cuw_new(&other, N, CUW_ZERO));
    ASSERT_OK(cuw_new_host(&pinned, N, CUW_ZERO));
}

static void tear_down(void) {
    ck_assert(!cuw_free(device) && !cuw_free(other) && !cuw_free_host(pinned));
}

TEST_CASES(data_survives_every_direction, 0, 2) {
    set_up();
    int back[N] = {0};
    ASSERT_OK(cuw_copy(device, host, N, _i ? CUW_INFER : CUW_HOST_TO_DEVICE));
    ASSERT_OK(cuw_copy(other, device, N, _i ? CUW_INFER : CUW_DEVICE_TO_DEVICE));
    ASSERT_OK(cuw_zero(other + 1, 1));
    ASSERT_OK(cuw_copy_async(pinned, other, N, _i ? CUW_INFER : CUW_DEVICE_TO_HOST));
    ASSERT_OK(cuw_stream_synchronize(NULL));
    ASSERT_OK(cuw_copy(back, pinned, N, _i ? CUW_INFER : CUW_HOST_TO_HOST));
    host[1] = 0;
    ck_assert_mem_eq(back, host, sizeof host);
    tear_down();
}

TEST(faulty_copies_are_not_carried_out) {
    set_up();
    ASSERT_FAILS(cuw_copy(device, (int *)NULL, N, CUW_INFER), "null-pointer", "null source");
    ASSERT_FAILS(cuw_copy(host, device, N, CUW_HOST_TO_DEVICE), "wrong-direction", "source");
    ASSERT_FAILS(cuw_copy(device, host, N, CUW_DEVICE_TO_DEVICE), "wrong-direction", "pageable");
    ASSERT_FAILS(cuw_copy(pinned, host, N, CUW_HOST_TO_DEVICE), "wrong-direction", "pinned");
    ASSERT_FAILS(cuw_copy(device, host, N, 9), "wrong-direction", "9 is not a direction of a copy");
    ASSERT_FAILS(cuw_copy(device + 1, host, N, CUW_INFER), "out-of-bounds", "writes 4 bytes past");
    ASSERT_FAILS(cuw_copy(host, device + 2, N, CUW_INFER), "out-of-bounds", "reads 8 bytes past");
    ASSERT_FAILS(cuw_copy(host, device + N + 1, 1, CUW_INFER), "out-of-bounds",
                 "from 4 bytes past");
    ASSERT_FAILS(cuw_copy(host + 1, device, N, CUW_INFER), "out-of-bounds", "host object");
    ASSERT_FAILS(cuw_copy(host + 1, host, 2, CUW_INFER), "overlap", "4 bytes apart");
    ASSERT_FAILS(cuw_copy(device, host, (size_t)-1, CUW_INFER), "bad-size", "too large");
    ASSERT_FAILS(cuw_zero(host, N), "wrong-space", "pageable");
    ck_assert_int_eq(host[2], 2);
    ASSERT_OK(cuw_expect_equal(device, other, sizeof host));
    ASSERT_OK(cuw_expect_equal(pinned, other, sizeof host));
    tear_down();
}

TEST(a_large_copy_does_not_crash_on_bad_host_memory) {
    const size_t bytes = 64 * CUW_KIB;
    char *block, *volatile pages =
                     mmap(NULL, 2 * bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(!cuw_calloc(&block, 2, bytes) && !mprotect(pages + bytes, bytes, PROT_NONE));
    ASSERT_FAILS(cuw_memcpy(pages, block, bytes, CUW_INFER), "wrong-space", "read-only");
    ASSERT_FAILS(cuw_memcpy(block, pages, bytes + 1, CUW_INFER), "out-of-bounds", "only 65536");
    ck_assert(!cuw_free(block) && !munmap(pages, 2 * bytes));
}

TEST(mapped_pinned_memory_may_be_the_device_side) {
    int *mapped, value = 5;
    ASSERT_OK(cuw_host_alloc(&mapped, sizeof value, 2));
    ASSERT_OK(cuw_copy(mapped, &value, 1, CUW_HOST_TO_DEVICE));
    ASSERT_OK(cuw_device_synchronize());
    ck_assert_int_eq(*mapped, 5);
    ASSERT_OK(cuw_free_host(mapped));
}

TEST(pitched_copies_check_the_last_row) {
    char *grid, in[3][10] = {"first", "second", "third"}, out[3][10];
    size_t pitch;
    ASSERT_OK(cuw_malloc_pitch(&grid, &pitch, 10, 3));
    ck_assert_uint_eq(pitch, 512);
    ASSERT_OK(cuw_memcpy_2d(grid, pitch, in, 10, 10, 3, CUW_HOST_TO_DEVICE));
    ASSERT_OK(cuw_memset_2d(grid + 1, pitch, '-', 1, 3));
    ASSERT_OK(cuw_memcpy_2d_async(grid + 2, pitch, grid, pitch, 1, 3, CUW_DEVICE_TO_DEVICE));
    ASSERT_OK(cuw_memcpy_2d(out, 10, grid, pitch, 10, 3, CUW_DEVICE_TO_HOST));
    ck_assert_str_eq(out[2], "t-trd");
    ASSERT_FAILS(cuw_memset_2d(grid, pitch, 0, 10, 4), "out-of-bounds", "4 rows of 10 bytes");
    ASSERT_FAILS(cuw_memcpy_2d(grid, pitch, in, pitch, 10, 3, CUW_INFER), "out-of-bounds", "host");
    ASSERT_FAILS(cuw_memcpy_2d(grid, 9, in, 10, 10, 3, CUW_INFER), "bad-size", "pitch of only 9");
    ASSERT_FAILS(cuw_memcpy_2d(grid + 1, pitch, grid, pitch, 2, 3, CUW_INFER), "overlap", "");
    ASSERT_OK(cuw_free(grid));
}

TEST(ranges_are_asserted_for_a_side) {
    set_up();
    ASSERT_OK(cuw_check_device(device + 1, sizeof host - 4));
    ASSERT_OK(cuw_check_device(pinned, sizeof host));
    ASSERT_OK(cuw_check_host(pinned, sizeof host));
    ASSERT_OK(cuw_check_host(host, sizeof host));
    ASSERT_FAILS(cuw_check_host(device, 1), "wrong-space", "device memory");
    ASSERT_FAILS(cuw_check_device(host, 1), "wrong-space", "pageable");
    ASSERT_FAILS(cuw_check_device(device + 1, sizeof host), "out-of-bounds", "4 bytes past");
    ASSERT_FAILS(cuw_check_device(NULL, 1), "null-pointer", "null");
    tear_down();
}

TEST(comparison_finds_the_first_difference) {
    const size_t bytes = 5 * CUW_MIB + 3;
    char *large, *copy = calloc(1, bytes);
    size_t first;
    ASSERT_OK(cuw_calloc(&large, bytes, 1));
    ASSERT_OK(cuw_compare_host_device(copy, large, bytes, &first));
    ck_assert_uint_eq(first, bytes);
    copy[bytes - 1] = copy[2 * CUW_MIB] = 1;
    ASSERT_OK(cuw_compare(large, copy, bytes, &first));
    ck_assert_uint_eq(first, 2 * CUW_MIB);
    ASSERT_FAILS(cuw_expect_equal(large + 1, copy + 1, bytes - 1), "mismatch", "offset 2097151");
    ASSERT_OK(cuw_free(large));
    free(copy);
}

TEST(comparison_checks_its_arguments) {
    set_up();
    size_t first = 1;
    ASSERT_FAILS(cuw_compare(NULL, device, 4, &first), "null-pointer", "first range");
    ck_assert_uint_eq(first, 0);
    ASSERT_FAILS(cuw_compare(host, device, 4, NULL), "null-pointer", "result");
    ASSERT_FAILS(cuw_expect_equal(pinned, device + 1, sizeof host), "out-of-bounds", "\"device\"");
    ASSERT_FAILS(cuw_expect_host_equals_device(device, other, 4), "wrong-space", "first range");
    ASSERT_FAILS(cuw_expect_host_equals_device(pinned, host, 4), "wrong-space", "second range");
    ASSERT_FAILS(cuw_expect_host_equals_device(host, pinned, 4), "wrong-space", "pinned");
    ASSERT_OK(cuw_expect_equal(host, device, 0));
    ASSERT_FOUND("vacuous-compare", "zero bytes");
    ASSERT_OK(cuw_expect_equal(device, device, 4));
    ASSERT_FOUND("vacuous-compare", "itself");
    tear_down();
}

TEST(a_mirror_moves_parts_and_wholes) {
    cuw_stream stream;
    cuw_mirror field;
    ASSERT_OK(cuw_stream_create(&stream));
    ASSERT_OK(cuw_mirror_create(&field, N, sizeof(int), 0, stream));
    int *twin = field.host;
    ck_assert(twin && !twin[N - 1]);
    ASSERT_OK(cuw_mirror_expect_equal(&field));
    twin[3] = twin[9] = 1;
    ASSERT_OK(cuw_mirror_upload(&field, 3, 1, 0));
    ASSERT_FAILS(cuw_mirror_expect_equal(&field), "mismatch", "offset 36");
    ASSERT_OK(cuw_mirror_fill_device(&field, 0xff, 50, CUW_TO_END, CUW_ASYNC));
    ASSERT_OK(cuw_mirror_fill_host(&field, 2, 0, CUW_TO_END, CUW_ASYNC));
    ASSERT_OK(cuw_mirror_download(&field, 1, CUW_TO_END, 0));
    ck_assert(twin[0] == 0x02020202 && twin[3] == 1 && twin[9] == 0 && twin[N - 1] == -1);
    ASSERT_FAILS(cuw_mirror_upload(&field, 1, N, 0), "out-of-bounds", "\"field\"");
    ASSERT_FAILS(cuw_mirror_upload(&field, 5000, CUW_TO_END, 0), "out-of-bounds", "\"field\"");
    ASSERT_FAILS(cuw_mirror_upload(&field, 1, SIZE_MAX, 0), "bad-size", "");
    ASSERT_OK(cuw_mirror_destroy(&field));
    ASSERT_OK(cuw_mirror_destroy(&field));
    ASSERT_FAILS(cuw_mirror_upload(&field, 0, CUW_TO_END, 0), "null-pointer", "null");
    ASSERT_OK(cuw_stream_destroy(stream));
}

TEST(a_mirror_may_have_no_twin) {
    cuw_mirror field;
    ASSERT_OK(cuw_mirror_create(&field, N, 1, CUW_NO_TWIN, NULL));
    ASSERT_OK(cuw_mirror_fill_device(&field, 1, 0, N, 0));
    ASSERT_FAILS(cuw_mirror_download(&field, 0, N, 0), "null-pointer", "destination");
    ASSERT_OK(cuw_mirror_destroy(&field));
}

TEST(a_copy_onto_itself_is_only_a_warning) {
    char *block;
    ASSERT_OK(cuw_new(&block, 1000));
    ASSERT_OK(cuw_memcpy(block, block, 1000, CUW_DEVICE_TO_DEVICE));
    ck_assert_int_eq(findings_take()->severity, CUW_SEVERITY_WARNING);
    ASSERT_FAILS(cuw_memcpy_2d(block, 100, block, 110, 50, 2, CUW_DEVICE_TO_DEVICE), "overlap",
                 "0 bytes apart");
    ASSERT_OK(cuw_free(block));
}
