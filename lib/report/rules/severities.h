/* The options error, warning and off, which set the severity of kinds of finding. */
#ifndef CUW_REPORT_RULES_SEVERITIES_H
#define CUW_REPORT_RULES_SEVERITIES_H

#include "base/text/text.h"
#include "report/finding.h"

/* If this returns false, `error` names the cause. */
CUW_SHARED bool cuw_severities_load(cuw_text *error);

/* Returns false if the finding's kind is off. */
bool cuw_severities_apply(cuw_report *report);
bool cuw_severities_is_on(cuw_kind kind);
/* Whether the kind has been set to error or to warning. */
bool cuw_severities_asked_for(cuw_kind kind);

#endif
