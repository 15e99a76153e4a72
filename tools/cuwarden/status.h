/* The command's end of the status file (report/status_file.h), in a folder for this run alone. */
#ifndef CUWARDEN_STATUS_H
#define CUWARDEN_STATUS_H

#include "base/base.h"
#include <limits.h>

typedef struct {
    char folder[PATH_MAX];
    int fd;
    const char *outer; /* the status file of a run around this one, or null */
} status_file;

typedef struct {
    size_t found_gpu, started, failed, ended;
} process_counts;

/* Whether this command is itself part of a `cuwarden run`. */
bool status_is_nested(void);

/* Creates the file, and names it in the environment. */
void status_open(status_file *file);
/* Removes the folder, and passes the outcome on to a run around this one. */
process_counts status_close(status_file *file);

#endif
