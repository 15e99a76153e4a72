/* Which kernel lines ran under --coverage, added up over all processes. */
#ifndef CUWARDEN_MERGE_COVERAGE_H
#define CUWARDEN_MERGE_COVERAGE_H

#include "merge/formats/escape.h"
#include "merge/run.h"

/* These add a "lines" record and a "kernel" record. The first returns false if it is malformed. */
bool coverage_add_lines(run_logs *run, const json_t *record);
void coverage_add_kernel(run_logs *run, const json_t *record);

bool coverage_exists(const run_logs *run);
/* Writes the share of the lines that ran, in all and for each file, and then the kernels that never
 * ran. Each list has at most `most` entries. */
void coverage_describe(FILE *out, escape_function *escape, const run_logs *run, size_t most);

#endif
