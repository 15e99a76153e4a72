/* The suppression file: kind:pattern lines that name findings to ignore. */
#ifndef CUW_REPORT_SUPPRESSIONS_H
#define CUW_REPORT_SUPPRESSIONS_H

#include "base/text.h"
#include "report/finding.h"

enum { CUW_MAX_SUPPRESSION_BYTES = 4 << 20, CUW_MAX_SUPPRESSION_LINE = 4096 };

/* Replaces the suppressions with the file's. If this returns false, `error` names the cause. */
CUW_SHARED bool cuw_suppressions_load(const char *path, cuw_text *error);

/* These need CUW_LOCK_REPORT. The first returns the count of uses of the rule that matches, or
 * null; the second writes those counts. */
uint64_t *cuw_suppressions_match(const cuw_report *report);
void cuw_suppressions_list(void);

/* Whether a rule for this kind matches the label. Needs no lock. */
bool cuw_suppressions_name_label(cuw_kind kind, const char *label);

/* Whether one of the comma-separated patterns matches the label or a frame. Takes that lock. */
bool cuw_suppressions_names(const char *patterns, const cuw_stack *stack, const char *label);

#endif
