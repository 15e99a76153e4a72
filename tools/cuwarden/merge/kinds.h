/* What each kind of finding means, for a reader who has not met it. */
#ifndef CUWARDEN_MERGE_KINDS_H
#define CUWARDEN_MERGE_KINDS_H

/* A pseudo-kind for a log that could not be read in full, for formats that need a kind. */
#define KIND_INCOMPLETE "incomplete"

typedef struct {
    const char *name, *title, *meaning, *advice;
} kind_description;

/* Returns a kind's description, or a generic one for a kind that this version does not know. */
const kind_description *kind_describe(const char *name);

#endif
