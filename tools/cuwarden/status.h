/* The command's side of the status file (see report/status_file.h), which lies in a temporary
 * folder of this run. */
#ifndef CUWARDEN_STATUS_H
#define CUWARDEN_STATUS_H

#include "base/base.h"
#include <limits.h>

typedef struct {
    char folder[PATH_MAX];
    int fd;
    const char *outer; /* The status file of an enclosing run, or null. */
} status_file;

typedef struct {
    size_t found_gpu, started, failed, ended;
} process_counts;

/* Whether this command is itself part of a `cuwarden run`. */
bool status_is_nested(void);

/* Creates the file, and names it in the environment. */
void status_open(status_file *file);
/* Returns the counts, removes the folder, and passes the outcome on to an enclosing run. */
process_counts status_close(status_file *file);

#endif
