/* The phrases that all formats share. */
#ifndef CUWARDEN_MERGE_DESCRIBE_H
#define CUWARDEN_MERGE_DESCRIBE_H

#include "escape.h"
#include "finding.h"

/* A source file's path, relative to the working folder if it is below it. Valid until the next
 * call. */
const char *describe_path(const char *path);
/* The frame that best stands for a finding: the innermost one in the working folder. */
json_t *describe_location(const finding *found);

void describe_frame(FILE *out, escape_function *escape, const json_t *frame);
void describe_process(FILE *out, escape_function *escape, const json_t *process);
/* "seen 5 times in 4 processes: ranks 0-2,7", with at most `limit` ranges or hosts. */
void describe_spread(FILE *out, escape_function *escape, const finding *found, size_t limit);
/* The whole finding, in lines. */
void describe_finding(FILE *out, escape_function *escape, const finding *found);
void describe_gap(FILE *out, escape_function *escape, const json_t *gap);
/* A line for each used and each unused suppression, up to `limit` lines. */
void describe_rules(FILE *out, escape_function *escape, const run_logs *run, size_t limit);

#endif
