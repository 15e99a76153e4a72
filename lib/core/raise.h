/* Raises findings, and halts the process if a finding calls for that. Callers hold no lock. */
#ifndef CUW_CORE_RAISE_H
#define CUW_CORE_RAISE_H

#include "report/finding.h"

/* Submits a finding, and calls cuw_react unless the finding was screened out or not recorded. */
void cuw_raise(cuw_report *report);
/* Calls the handler, and ends the process if halt_on_error says so. */
void cuw_react(const cuw_report *report);

void cuw_write_summary(void);
/* Writes the summary and ends the process as failed, with no report of leaks. */
_Noreturn void cuw_halt(void);

#endif
