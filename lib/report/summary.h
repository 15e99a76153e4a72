/* Counts of what was found, what was checked and what could not be. */
#ifndef CUW_REPORT_SUMMARY_H
#define CUW_REPORT_SUMMARY_H

#include "base/text.h"

typedef enum {
#define COUNTER(constant, key, group, words) CUW_COUNT_##constant,
#include "report/counters.def"
#undef COUNTER
    CUW_COUNTERS
} cuw_counter;

typedef enum { CUW_GROUP_FOUND, CUW_GROUP_CHECKED, CUW_GROUP_UNCHECKED } cuw_counter_group;

typedef struct {
    const char *key;
    cuw_counter_group group;
    const char *words;
} cuw_counter_row;

CUW_SHARED extern const cuw_counter_row cuw_counters[CUW_COUNTERS];

CUW_SHARED void cuw_count(cuw_counter counter);
void cuw_count_many(cuw_counter counter, uint64_t count);
/* Counts a memory call that passed unchecked. `name` must last, and is told by its address. */
CUW_SHARED void cuw_count_unchecked(const char *name);
uint64_t cuw_counted(cuw_counter counter);
void cuw_summary_reset(void);

void cuw_summary_text(cuw_text *text, const char *backend);
void cuw_summary_json(cuw_text *text, const cuw_stats *device);

#endif
