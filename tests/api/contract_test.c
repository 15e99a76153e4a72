/* What programs of other releases, and existing CUDA code, may rely on. */
#include "report/finding.h"
#include "support/test.h"

TEST(options_of_a_later_release_are_taken_only_if_unset) {
    struct {
        cuw_alloc_options known;
        size_t later;
    } options = {CUW_ALLOC_OPTIONS_INIT, 0};
    void *block;
    options.known.size = sizeof options;
    ASSERT_OK(cuw_alloc(&block, 8, &options.known));
    ASSERT_OK(cuw_free(block));
    options.later = 1;
    ASSERT_FAILS(cuw_alloc(&block, 8, &options.known), "bad-argument", "at offset 56");
    options.known.reserved = 1;
    ASSERT_FAILS(cuw_alloc(&block, 8, &options.known), "bad-argument", "at offset 52");
    options.known.size = SIZE_MAX;
    ASSERT_FAILS(cuw_alloc(&block, 8, &options.known), "bad-argument", "_INIT");
    ASSERT_FAILS(cuw_alloc_at(&block, 8, NULL, &(cuw_site){0}), "bad-argument", "cuw_site");
}

TEST(a_result_of_a_later_release_keeps_its_end) {
    struct {
        cuw_stats known;
        size_t later;
    } stats = {{.size = sizeof stats}, 7};
    ASSERT_OK(cuw_get_stats(CUW_ALL_SPACES, &stats.known));
    ck_assert(stats.known.size == sizeof stats && stats.later == 7);
}

TEST(a_status_is_named_like_its_kind) {
    for (cuw_kind kind = 0; kind < CUW_KIND_COUNT; kind++)
        if (cuw_kind_status(kind) && cuw_kind_status(kind) != CUW_ERROR_CUDA)
            ck_assert_str_eq(cuw_status_string(cuw_kind_status(kind)), cuw_kind_name(kind));
}

TEST(a_failure_keeps_the_code_that_cuda_gave) {
    ck_assert_int_eq(cuw_cuda_code(cuw_set_device(99)), 101);
    ASSERT_FOUND("cuda-error", "101");
    ck_assert_int_eq(cuw_cuda_code(cuw_get_last_status()), 101);
    ck_assert_int_eq(cuw_cuda_code(cuw_memset(NULL, 0, 1)), 1);
    ASSERT_FOUND("null-pointer", "");
    ck_assert_int_eq(cuw_cuda_code(CUW_ERROR_CUDA), 101);
    ck_assert_int_eq(cuw_cuda_code(CUW_OK), 0);
}

TEST(our_flags_are_not_taken_for_those_of_cuda) {
    void *block;
    ASSERT_FAILS(cuw_malloc_host(&block, 8, CUW_ZERO), "bad-argument", "cuw_new_host");
}

TEST(the_frees_serve_as_deleters_and_a_reallocation_can_keep) {
    cuw_status (*const deleters[])(void *) = {cuw_free, cuw_free_host};
    cuw_checkpoint before = cuw_checkpoint_now();
    void *device, *pinned;
    ASSERT_OK(cuw_malloc(&device, 8));
    ASSERT_OK(cuw_realloc(&device, 16, CUW_KEEP));
    ASSERT_OK(cuw_check_leaks(before, cuw_checkpoint_now()));
    ASSERT_OK(cuw_malloc_host(&pinned, 8));
    ASSERT_OK(deleters[0](device));
    ASSERT_OK(deleters[1](pinned));
    ASSERT_FAILS(deleters[0](device), "double-free", "");
}
