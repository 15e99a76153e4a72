/* A finding, merged over all the processes that reported it. */
#ifndef CUWARDEN_MERGE_FINDING_H
#define CUWARDEN_MERGE_FINDING_H

#include "merge/run.h"

/* The leaks of one severity, over all processes. */
typedef struct {
    double bytes, blocks;
    size_t findings;
} leak_total;

typedef struct {
    json_t *record;    /* The record as the first process logged it. */
    json_t *processes; /* The start record of each process that reported the finding. */
    json_t *roles;     /* The names of its notes and stacks, in the order of the text report. */
    const char *kind;
    double count;
    double leaked_bytes;     /* The sum over all processes; 0 unless the finding is a leak. */
    const leak_total *total; /* Set on the last leak that is visited, if there are several. */
    bool error;
} finding;

bool finding_is_error(const json_t *record);
/* Counts one occurrence, and returns the run's entry for it. `line` is the record's text. */
json_t *finding_merge(run_logs *run, json_t *record, const char *line, json_t *process);

/* Visits up to `limit` findings: errors, then warnings. Within each group, leaks come last, largest
 * first, and the other findings keep the order of the logs. */
typedef void finding_visitor(FILE *out, const finding *found, void *context);
void finding_each(const run_logs *run, size_t limit, finding_visitor *visit, FILE *out,
                  void *context);

const char *finding_note(const finding *found, const json_t *role);
json_t *finding_stack(const finding *found, const json_t *role);
/* Returns the first stack that has frames, or null. */
json_t *finding_first_stack(const finding *found);

#endif
