/* The merged contents of the logs of all processes in a run. */
#ifndef CUWARDEN_MERGE_RUN_H
#define CUWARDEN_MERGE_RUN_H

#include "base/base.h"
#include <jansson.h>
#include <stdio.h>

enum { RUN_MAX_LINE = 1 << 20, RUN_PROFILES = 5 };

/* The memory and holder records of one process, kept as lines until a page needs them. */
typedef struct {
    json_t *process; /* The process's start record, or null in an unused profile. */
    double peak;
    char *lines;
} run_profile;

typedef struct {
    /* The errors and the warnings, each keyed by kind and stacks; see finding.c. */
    json_t *entries[2];
    json_t *rules;            /* Maps each suppression rule to how often it was used. */
    json_t *needed;           /* The suppression rules that would accept the run; see needed.h. */
    json_t *suppression_file; /* The path of the suppression file that the run used, or null. */
    char *old_suppressions;   /* The contents of the suppression file to be updated, or null. */
    json_t *gaps; /* A path and a reason for each log or folder that could not be read in full. */
    json_t *unchecked; /* Maps each kind of work that was not checked to its count. */
    size_t on_cpu;     /* The number of processes whose kernels ran on the CPU. */
    json_t *files;     /* The device and inode of each log that was read, as keys. */
    json_t *lines;     /* Maps each source file of kernels to the counts of its lines. */
    json_t *kernels;   /* The merged records of the kernels that --coverage has listed. */
    size_t logs;
    run_profile profiles[RUN_PROFILES]; /* Sorted with the highest peak first. */
} run_logs;

run_logs run_create(void);
void run_destroy(run_logs *run);

/* Reads one log, or every *.jsonl file in a folder. */
void run_read_path(run_logs *run, const char *path);
void run_read_log(run_logs *run, FILE *file, const char *path);
/* Whether the file is one of those that were read, under this or another name. */
bool run_has_read(const run_logs *run, const char *path);

void run_add_gap(run_logs *run, const char *path, const char *format, ...) CUW_PRINTF(3, 4);
/* Keeps the profile if its peak is among the highest. Takes ownership of its lines. */
void run_add_profile(run_logs *run, run_profile profile);

size_t run_errors(const run_logs *run);
size_t run_warnings(const run_logs *run);
size_t run_gaps(const run_logs *run);
/* Returns "passed", "failed" or "incomplete". */
const char *run_verdict(const run_logs *run);
void run_write_totals(FILE *out, const run_logs *run);

#endif
