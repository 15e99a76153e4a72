/* The rules of the suppression file, and the findings that they accept. rule.h has their syntax. */
#ifndef CUW_REPORT_RULES_SUPPRESSIONS_H
#define CUW_REPORT_RULES_SUPPRESSIONS_H

#include "report/prose/prose.h"
#include "report/rules/rule.h"

enum { CUW_MAX_SUPPRESSION_BYTES = 4 << 20 };

/* Replaces the suppressions with the file's. If this returns false, `error` names the cause. */
CUW_SHARED bool cuw_suppressions_load(const char *path, cuw_text *error);

/* These run under cuw_render_exclusively. */
/* The count of uses of the pattern or the fault's rule that accepts the finding, or null. */
uint64_t *cuw_suppressions_match(const cuw_prose *prose);
/* Adds a leak to those of its call path. */
void cuw_suppressions_count_leak(const cuw_report *leak);
/* Whether all that was counted on the leak's path is accepted. If it is too much, the leak is told.
 */
bool cuw_suppressions_accept_leak(cuw_report *leak);
/* These write the counts of uses, and clear them. */
void cuw_suppressions_list(void);
void cuw_suppressions_reset(void);

/* Whether a rule for this kind matches the label. Needs no lock. */
bool cuw_suppressions_name_label(cuw_kind kind, const char *label);

/* Whether one of the comma-separated patterns matches the label or a frame. Takes
 * CUW_LOCK_REPORT. */
bool cuw_suppressions_names(const char *patterns, const cuw_stack *stack, const char *label);

#endif
