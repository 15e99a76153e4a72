/* Declares tests, and holds the findings that they cause. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "base/base.h"
#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A test whose needs are not met is counted as skipped. */
enum {
    HOST_BACKEND = 1,
    GPU = 2,
    TOOLKIT = 4,
    NO_SANITIZER = 8,
    OPT_IN_ON_GPU = 16, /* managed memory or a second device: CUW_TEST_OPT_IN=1 */
    WHOLE_CARD = 32,    /* runs after the others, alone */
    CLANG = 64,         /* clang++ */
    FORTRAN = 128,      /* gfortran */
    MPIRUN = 256,       /* Open MPI's */
    OPEN_MPI = 512,     /* with its headers, under Debian's names */
    MPICH = 1 << 10,
    NVTX_MEMORY = 1 << 11, /* a header of newer toolkits */
    CHROMIUM = 1 << 12,
    XMLLINT = 1 << 13,
    COMPUTE_SANITIZER = 1 << 14,
    CUDA_13 = 1 << 15, /* a toolkit with sm_120 and __block_size__ */
    NO_THREAD_SANITIZER = 1 << 16,
    MATH_LIBRARIES = 1 << 17, /* cuBLAS, cuFFT, cuRAND, cuSOLVER and cuSPARSE */
    MPI_ABI = 1 << 20,        /* an MPI with the standard ABI of MPI 5, in $MPI_ABI_HOME */
};

void test_register(const TTest *test, int needs, int count);

/* The body runs once for each case, whose number is `_i`. */
#define TEST_CASES(name, needs, cases)                               \
    static void name(int _i);                                        \
    __attribute__((constructor)) static void register_##name(void) { \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        test_register(&test, needs, cases);                          \
    }                                                                \
    static void name(int _i __attribute__((unused)))
#define TEST_NEEDING(name, needs) TEST_CASES(name, needs, 1)
#define TEST(name) TEST_NEEDING(name, 0)

bool test_on_gpu(void);

/* Every finding is held as expected. A test fails if it ends with one that it has not taken. */
void findings_start(void);
void findings_stop(void);
int findings_held(void);
/* The oldest; its kind is empty if there is none. Valid until the next call. */
const cuw_finding *findings_take(void);

#define ASSERT_OK(call) ck_assert_str_eq(cuw_status_string(call), "ok")
#define ASSERT_HAS(text, part) \
    ck_assert_msg(strstr(text, part), "no \"%s\" in: %.3000s", part, text)
#define ASSERT_LACKS(text, part) \
    ck_assert_msg(!strstr(text, part), "\"%s\" in: %.3000s", part, text)
#define ASSERT_FOUND(wanted_kind, part)             \
    do {                                            \
        const cuw_finding *taken = findings_take(); \
        ck_assert_str_eq(taken->kind, wanted_kind); \
        ASSERT_HAS(taken->message, part);           \
    } while (0)
/* The call returns the status named like the kind, and reports it. */
#define ASSERT_FAILS(call, wanted_kind, part)                   \
    do {                                                        \
        ck_assert_str_eq(cuw_status_string(call), wanted_kind); \
        ASSERT_FOUND(wanted_kind, part);                        \
    } while (0)

/* A seeded generator. Returns a number below `limit`. */
static inline uint64_t test_random(uint64_t *state, uint64_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 24) % limit;
}

static inline cuw_stats test_stats(int space) {
    cuw_stats stats = CUW_STATS_INIT;
    cuw_get_stats(space, &stats);
    return stats;
}

static inline cuw_pointer_info test_query(const void *ptr) {
    cuw_pointer_info info = CUW_POINTER_INFO_INIT;
    cuw_query(ptr, &info);
    return info;
}

#endif
