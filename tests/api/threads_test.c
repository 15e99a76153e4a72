#include "support/test.h"
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 16, ROUNDS = 200 };

static atomic_int wrong, reported, winners;
static void *contested[ROUNDS];

static int count(const cuw_finding *finding, void *unused) {
    (void)finding, (void)unused;
    reported++;
    return 1;
}

static void run_all(void *(*body)(void *)) {
    pthread_t threads[THREADS];
    wrong = reported = winners = 0;
    cuw_set_filter(count, NULL);
    for (uintptr_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, body, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *mix(void *number) {
    uint64_t seed = (uintptr_t)number;
    cuw_stream stream;
    wrong += cuw_stream_create_with_flags(&stream, 1) != CUW_OK;
    for (int round = 0; round < ROUNDS; round++) {
        size_t elements = 1 + test_random(&seed, 300);
        cuw_mirror field;
        char *scratch;
        wrong += cuw_mirror_create(&field, elements, 4, 0, stream) ||
                 cuw_malloc_async(&scratch, elements, stream) ||
                 cuw_memset_async(scratch, round, elements, stream) ||
                 cuw_memcpy_async(field.device, scratch, elements, CUW_INFER, stream) ||
                 cuw_free_async(scratch, stream) || cuw_mirror_download(&field, 0, CUW_TO_END, 0) ||
                 *(unsigned char *)field.host != round || cuw_mirror_expect_equal(&field) ||
                 cuw_mirror_upload(&field, 1, elements, 0) != CUW_ERROR_OUT_OF_BOUNDS ||
                 cuw_get_last_status() != CUW_ERROR_OUT_OF_BOUNDS || cuw_mirror_destroy(&field);
    }
    wrong += cuw_stream_destroy(stream) != CUW_OK;
    return NULL;
}

TEST(threads_mix_allocation_copies_streams_and_reports) {
    uint64_t live = test_stats(CUW_ALL_SPACES).live_blocks;
    run_all(mix);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(reported, (long)THREADS * ROUNDS);
    ck_assert_uint_eq(test_stats(CUW_ALL_SPACES).live_blocks, live);
}

static void *free_all(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        cuw_status status = cuw_free(contested[i]);
        winners += status == CUW_OK;
        wrong += status != CUW_OK && status != CUW_ERROR_DOUBLE_FREE;
    }
    return unused;
}

TEST(one_of_many_racing_frees_wins) {
    for (int i = 0; i < ROUNDS; i++)
        ASSERT_OK(cuw_malloc(&contested[i], 8));
    run_all(free_all);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(winners, ROUNDS);
}
