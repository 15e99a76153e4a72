/* The phrases that all formats share. */
#ifndef CUWARDEN_MERGE_DESCRIBE_H
#define CUWARDEN_MERGE_DESCRIBE_H

#include "merge/finding.h"
#include "merge/formats/escape.h"

typedef struct {
    const char *name;
    double size; /* in bytes, or in seconds */
} unit;

/* The largest of bytes, KiB, MiB and so on that fits in the size. */
unit describe_size_unit(double bytes);
/* "12.7 KiB". */
void describe_size(FILE *out, double bytes);
void describe_leak_total(FILE *out, const leak_total *total);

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
