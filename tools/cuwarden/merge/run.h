/* A run: what the logs of its processes say, merged. */
#ifndef CUWARDEN_MERGE_RUN_H
#define CUWARDEN_MERGE_RUN_H

#include "base/base.h"
#include <jansson.h>
#include <stdio.h>

enum { RUN_MAX_LINE = 1 << 20, RUN_PROFILES = 5 };

/* The memory and holder records of one process, kept as lines until a page needs them. */
typedef struct {
    json_t *process; /* its start record, or null in an unused profile */
    double peak;
    char *lines;
} run_profile;

typedef struct {
    json_t *entries[2];       /* errors, then warnings, by identity; see finding.h */
    json_t *rules;            /* from each suppression to how often it was used */
    json_t *needed;           /* the rules that accept the run; see needed.h */
    json_t *suppression_file; /* the path of the one that the run used, or null */
    char *old_suppressions;   /* the contents of the file that a new one is an edit of, or null */
    json_t *gaps;             /* a path and a reason for whatever could not be read in full */
    json_t *unchecked;        /* from the key of what was not checked to its count */
    size_t on_cpu;            /* processes whose kernels ran there */
    json_t *files;            /* the identities of those read, as keys */
    json_t *lines;            /* from each source file of kernels to the counts of its lines */
    json_t *kernels;          /* the merged records of the kernels that --coverage has listed */
    size_t logs;
    run_profile profiles[RUN_PROFILES]; /* highest peak first */
} run_logs;

run_logs run_create(void);
void run_destroy(run_logs *run);

/* Reads one log, or every *.jsonl file in a folder. */
void run_read_path(run_logs *run, const char *path);
void run_read_log(run_logs *run, FILE *file, const char *path);
/* Whether the file is one of those that were read, under this or another name. */
bool run_has_read(const run_logs *run, const char *path);

void run_add_gap(run_logs *run, const char *path, const char *format, ...) CUW_PRINTF(3, 4);
/* Takes over the lines. */
void run_add_profile(run_logs *run, run_profile profile);

size_t run_errors(const run_logs *run);
size_t run_warnings(const run_logs *run);
size_t run_gaps(const run_logs *run);
/* "passed", "failed" or "incomplete". */
const char *run_verdict(const run_logs *run);
void run_write_totals(FILE *out, const run_logs *run);

#endif
