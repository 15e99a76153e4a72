/* The phrases that all formats share. */
#ifndef CUWARDEN_MERGE_DESCRIBE_H
#define CUWARDEN_MERGE_DESCRIBE_H

#include "merge/finding.h"
#include "merge/formats/escape.h"

typedef struct {
    const char *name;
    double size; /* The size of the unit, in bytes or in seconds. */
} unit;

/* Returns the largest of bytes, KiB, MiB and so on that does not exceed the size. */
unit describe_size_unit(double bytes);
/* Writes a size such as "12.7 KiB". */
void describe_size(FILE *out, double bytes);
void describe_leak_total(FILE *out, const leak_total *total);

void describe_frame(FILE *out, escape_function *escape, const json_t *frame);
void describe_process(FILE *out, escape_function *escape, const json_t *process);
/* Writes where a finding occurred, such as "seen 5 times in 4 processes: ranks 0-2,7". It lists at
 * most `limit` ranges of ranks, and as many other processes. */
void describe_spread(FILE *out, escape_function *escape, const finding *found, size_t limit);
/* Writes the whole finding, on several lines. */
void describe_finding(FILE *out, escape_function *escape, const finding *found);
void describe_gap(FILE *out, escape_function *escape, const json_t *gap);
/* Writes a line for each suppression, used or unused, up to `limit` lines. */
void describe_rules(FILE *out, escape_function *escape, const run_logs *run, size_t limit);

#endif
