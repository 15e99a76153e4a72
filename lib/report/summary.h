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

CUW_SHARED void cuw_count(cuw_counter counter);
/* Counts a memory call that passed unchecked. `name` must last, and is told by its address. */
CUW_SHARED void cuw_count_unchecked(const char *name);
uint64_t cuw_counted(cuw_counter counter);
void cuw_summary_reset(void);

void cuw_summary_text(cuw_text *text, const char *backend);
void cuw_summary_json(cuw_text *text, const cuw_stats *device);

#endif
