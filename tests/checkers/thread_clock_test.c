/* The vector clocks of a kernel's threads, against plain arrays. */
#include "checkers/race/kernel/thread_clock.h"
#include "support/test.h"

TEST(shared_clocks_agree_with_arrays) {
    enum { CLOCKS = 6, AGENTS = 40, SPACING = 683 };
    cuw_thread_clock *clocks[CLOCKS] = {0};
    uint32_t times[CLOCKS][AGENTS] = {0};
    uint64_t seed = 7, wrong = 0;
    for (uint32_t step = 1; step <= 20000; step++) {
        size_t own = test_random(&seed, CLOCKS), other = test_random(&seed, CLOCKS),
               raised = test_random(&seed, 3UL * AGENTS);
        if (raised < AGENTS) {
            cuw_thread_clock_raise(&clocks[own], raised * SPACING, times[own][raised] = step);
            other = own;
        }
        cuw_thread_clock_join(&clocks[own], clocks[other], &(int64_t){0});
        for (size_t agent = 0; agent < AGENTS; agent++) {
            times[own][agent] = (uint32_t)cuw_max(times[own][agent], times[other][agent]);
            wrong += cuw_thread_clock_time(clocks[own], agent * SPACING) != times[own][agent];
        }
    }
    ck_assert_uint_eq(wrong, 0);
    for (size_t i = 0; i < CLOCKS; i++)
        cuw_thread_clock_clear(&clocks[i]);
}

TEST(a_repeated_join_with_a_newer_clock_is_short) {
    cuw_thread_clock *older = NULL, *newer = NULL;
    for (uint64_t agent = 0; agent < 1000; agent++) {
        cuw_thread_clock_raise(&older, agent, 1);
        cuw_thread_clock_raise(&newer, agent, 2);
    }
    int64_t effort = 0;
    for (int block = 0; block < 1000; block++) {
        cuw_thread_clock *own = NULL;
        cuw_thread_clock_join(&own, older, &effort);
        cuw_thread_clock_raise(&newer, (uint64_t)block, 3);
        cuw_thread_clock_join(&own, newer, &effort);
        cuw_thread_clock_clear(&own);
    }
    ck_assert_int_lt(effort, 50000);
    cuw_thread_clock_clear(&older);
    cuw_thread_clock_clear(&newer);
}
