/* One finding, however many processes had it. */
#ifndef CUWARDEN_MERGE_FINDING_H
#define CUWARDEN_MERGE_FINDING_H

#include "merge/run.h"

/* The leaks of one severity, over all processes. */
typedef struct {
    double bytes, blocks;
    size_t findings;
} leak_total;

typedef struct {
    json_t *record;    /* as the first process logged it */
    json_t *processes; /* their start records */
    json_t *roles;     /* the names of its notes and stacks, in the order of the text report */
    const char *kind;
    double count;
    double leaked_bytes;     /* over all processes; 0 for any other kind */
    const leak_total *total; /* set on the last leak visited, if there are several */
    bool error;
} finding;

bool finding_is_error(const json_t *record);
/* Counts one occurrence, and returns the run's entry for it. `line` is the record's text. */
json_t *finding_merge(run_logs *run, json_t *record, const char *line, json_t *process);

/* Visits up to `limit` findings: errors, then warnings. Among each, leaks come last, largest first,
 * and the others in the order of the logs. */
typedef void finding_visitor(FILE *out, const finding *found, void *context);
void finding_each(const run_logs *run, size_t limit, finding_visitor *visit, FILE *out,
                  void *context);

const char *finding_note(const finding *found, const json_t *role);
json_t *finding_stack(const finding *found, const json_t *role);
/* The first stack that has frames, or null. */
json_t *finding_first_stack(const finding *found);

#endif
