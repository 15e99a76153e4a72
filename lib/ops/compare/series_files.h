/* The files of one golden series, and how a new series takes the place of an old one.
 *
 * Step 12 of "density" is FOLDER/density.000012.npy. A run that replaces a series writes its steps
 * into the draft folder FOLDER/density.PID.draft. When the run has succeeded, one rename makes that
 * FOLDER/density.new, and from then on the new series is the valid one. Its files are then moved
 * over the old ones. If that is interrupted, the next run that uses the series finishes it. So a
 * run always sees one whole series, old or new. Functions that return false set errno. */
#ifndef CUW_OPS_COMPARE_SERIES_FILES_H
#define CUW_OPS_COMPARE_SERIES_FILES_H

#include "base/base.h"
#include <limits.h>

enum { CUW_MAX_SERIES_NAME = 200, CUW_SERIES_PATH = PATH_MAX + 2 * CUW_MAX_SERIES_NAME + 64 };

/* These fill in the path and return it. The draft folder is that of this process. */
char *cuw_series_step_path(char path[CUW_SERIES_PATH], const char *folder, const char *name,
                           size_t step);
char *cuw_series_draft_path(char path[CUW_SERIES_PATH], const char *folder, const char *name);

/* Whether the folder holds any step of the series. */
bool cuw_series_exists(const char *folder, const char *name);

/* Creates this process's draft folder, empty. */
bool cuw_series_begin_draft(const char *folder, const char *name);
/* Replaces the series with this process's draft, and removes the drafts of runs that failed. */
bool cuw_series_publish_draft(const char *folder, const char *name);
/* Finishes a replacement that was interrupted, if there is one. */
bool cuw_series_finish_replacement(const char *folder, const char *name);

#endif
