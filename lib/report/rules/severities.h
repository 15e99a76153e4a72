/* Applies the options `error`, `warning` and `off`, which set the severity of kinds of finding. */
#ifndef CUW_REPORT_RULES_SEVERITIES_H
#define CUW_REPORT_RULES_SEVERITIES_H

#include "base/text/text.h"
#include "report/finding.h"

/* Parses those options. On failure, returns false and appends the reason to `error`. */
CUW_SHARED bool cuw_severities_load(cuw_text *error);

/* Overrides the finding's severity if an option sets it. Returns false if its kind is turned
 * off. */
bool cuw_severities_apply(cuw_report *report);
bool cuw_severities_is_on(cuw_kind kind);
/* Returns whether an option has explicitly set the kind to error or to warning. */
bool cuw_severities_asked_for(cuw_kind kind);

#endif
