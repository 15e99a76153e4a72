/* Loads the suppression file, and matches findings against its rules. rule.h gives their syntax. */
#ifndef CUW_REPORT_RULES_SUPPRESSIONS_H
#define CUW_REPORT_RULES_SUPPRESSIONS_H

#include "report/prose/prose.h"
#include "report/rules/rule.h"

enum { CUW_MAX_SUPPRESSION_BYTES = 4 << 20 };

/* Replaces the rules with those in the file. On failure, returns false and appends the reason to
 * `error`. */
CUW_SHARED bool cuw_suppressions_load(const char *path, cuw_text *error);

/* The next five functions must run under cuw_render_exclusively. */
/* Returns a pointer to the use count of the pattern or signature rule that accepts the finding, or
 * null if there is none. */
uint64_t *cuw_suppressions_match(const cuw_prose *prose);
/* Adds the leak's blocks to the total for its call path. */
void cuw_suppressions_count_leak(const cuw_report *leak);
/* Returns whether a rule accepts the total that was counted for the leak's call path. If the total
 * exceeds the rule's limit, stores both numbers in `leak` for its hint. */
bool cuw_suppressions_accept_leak(cuw_report *leak);
/* cuw_suppressions_list writes each rule's use count, and cuw_suppressions_reset clears the
 * counts. */
void cuw_suppressions_list(void);
void cuw_suppressions_reset(void);

/* Returns whether a pattern rule for this kind matches the label. Needs no lock. */
bool cuw_suppressions_match_label(cuw_kind kind, const char *label);

/* Returns whether one of the comma-separated patterns matches the label or a frame of the stack.
 * Takes CUW_LOCK_REPORT. */
bool cuw_patterns_match(const char *patterns, const cuw_stack *stack, const char *label);

#endif
