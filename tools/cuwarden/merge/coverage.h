/* What the processes of a run could not check, added up from their summaries. */
#ifndef CUWARDEN_MERGE_COVERAGE_H
#define CUWARDEN_MERGE_COVERAGE_H

#include "run.h"

void coverage_add_start(run_logs *run, const json_t *record);
void coverage_add_summary(run_logs *run, const json_t *record);
/* One line of our own words after `prefix`, with no line end; nothing if all was checked on a GPU.
 */
void coverage_write(FILE *out, const run_logs *run, const char *prefix);

#endif
