#include "report/summary.h"
#include "support/test.h"

/* The summary, without the prefix of its first line. The counts are then cleared. */
static const char *summary(const char *remark) {
    static char buffer[8192];
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_summary_text(&text, remark);
    cuw_summary_reset();
    return strchr(buffer, ' ') + 1;
}

TEST(a_clean_summary_is_one_line_without_what_nobody_can_act_on) {
    cuw_summary_reset();
    cuw_count(CUW_COUNT_ALLOCATIONS);
    cuw_count_many(CUW_COUNT_COPIES, 2);
    cuw_count_many(CUW_COUNT_REFUSED, 2);
    cuw_count(CUW_COUNT_KEPT);
    ck_assert_str_eq(summary(NULL), "errors 0, warnings 0; checked 1 allocation, 2 copies\n");
    ck_assert_str_eq(summary("remark"), "errors 0, warnings 0; nothing was checked; remark\n");
}

TEST(routine_limits_share_one_line) {
    static const char *const names[] = {"cuMemPrefetchAsync", "b", "c", "d", "e", "f", "g"};
    cuw_summary_reset();
    cuw_count_many(CUW_COUNT_UNBOUNDED, 2);
    cuw_count(CUW_COUNT_UNFILLED);
    for (size_t i = 0; i < CUW_COUNT(names); i++)
        cuw_count_unchecked(names[i]);
    const char *text = summary(NULL);
    ASSERT_HAS(text, "not checked: 2 host arrays of unknown size; 1 managed block for unwritten "
                     "values; cuMemPrefetchAsync (1 time); b (1 time);");
    ASSERT_HAS(text, "e (1 time); and 2 more in the log\n==");
}

TEST(what_was_not_checked_comes_with_advice) {
    cuw_summary_reset();
    cuw_count_many(CUW_COUNT_UNFENCED, 3);
    ASSERT_HAS(summary(NULL),
               "not checked: 3 blocks without a fence (raise --fence-budget, or use --exact)\n==");
    for (const cuw_counter_row *row = cuw_counters; row < cuw_counters + CUW_COUNTERS; row++) {
        ck_assert_msg((row->group == CUW_GROUP_UNCHECKED) == !!*row->advice, "%s", row->key);
        ck_assert(!strpbrk(row->words, "\"\\&<>") && !strpbrk(row->advice, "\"\\&<>"));
    }
}
