/* What the processes of a run could not check, added up from their summaries. */
#ifndef CUWARDEN_MERGE_UNCHECKED_H
#define CUWARDEN_MERGE_UNCHECKED_H

#include "merge/run.h"

void unchecked_add_start(run_logs *run, const json_t *record);
void unchecked_add_summary(run_logs *run, const json_t *record);
/* Writes `prefix` and one line, with no line end. The line holds no text from the logs, so it needs
 * no escaping. Writes nothing if everything was checked on a GPU. */
void unchecked_write(FILE *out, const run_logs *run, const char *prefix);

#endif
