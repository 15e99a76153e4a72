/* What the processes of a run could not check, added up from their summaries. */
#ifndef CUWARDEN_MERGE_UNCHECKED_H
#define CUWARDEN_MERGE_UNCHECKED_H

#include "merge/run.h"

void unchecked_add_start(run_logs *run, const json_t *record);
void unchecked_add_summary(run_logs *run, const json_t *record);
/* One line of our own words after `prefix`, with no line end; nothing if all was checked on a GPU.
 */
void unchecked_write(FILE *out, const run_logs *run, const char *prefix);

#endif
