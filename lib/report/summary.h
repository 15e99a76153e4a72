/* Counts what was found, what was checked and what could not be checked, for the summary. */
#ifndef CUW_REPORT_SUMMARY_H
#define CUW_REPORT_SUMMARY_H

#include "base/text/text.h"

typedef enum {
#define COUNTER(constant, ...) CUW_COUNT_##constant,
#include "report/counters.def"
#undef COUNTER
    CUW_COUNTERS
} cuw_counter;

typedef enum {
    CUW_GROUP_FOUND,
    CUW_GROUP_CHECKED,
    CUW_GROUP_UNCHECKED,
    CUW_GROUP_ROUTINE,
    CUW_GROUP_LOGGED
} cuw_counter_group;

typedef struct {
    const char *key;
    cuw_counter_group group;
    const char *words, *advice;
} cuw_counter_row;

CUW_SHARED extern const cuw_counter_row cuw_counters[CUW_COUNTERS];

CUW_SHARED void cuw_count(cuw_counter counter);
CUW_SHARED void cuw_count_many(cuw_counter counter, uint64_t count);
/* Subtracts 1 from the counter. */
void cuw_count_back(cuw_counter counter);
/* Counts something that went unchecked and has no counter of its own. It appears in the log and on
 * the shared "not checked" line. `name` is a function's name or a phrase. It is compared by
 * address, and must stay valid for the rest of the run. */
CUW_SHARED void cuw_count_unchecked(const char *name);
uint64_t cuw_counted(cuw_counter counter);
void cuw_summary_reset(void);

/* Appends text such as "2 blocks without a fence (raise --fence-budget, or use --exact)". */
CUW_SHARED void cuw_summary_add_count(cuw_text *text, cuw_counter counter, uint64_t count);

/* Appends the "not checked" lines and the last line, which ends with `remark` unless that is
 * null. */
void cuw_summary_text(cuw_text *text, const char *remark);
void cuw_summary_json(cuw_text *text, const cuw_stats *device);

#endif
