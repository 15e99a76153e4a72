/* What each kind of finding means, for a reader who has not met it. */
#ifndef CUWARDEN_MERGE_KINDS_H
#define CUWARDEN_MERGE_KINDS_H

/* Stands for a log that could not be read in full, where a format needs a kind for that. */
#define KIND_INCOMPLETE "incomplete"

typedef struct {
    const char *name, *title, *meaning, *advice;
} kind_description;

/* Has a general text for a kind that only a newer cuwarden knows. */
const kind_description *kind_describe(const char *name);

#endif
