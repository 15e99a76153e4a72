/* Files and folders that the library and the command both need. Failures set errno. */
#ifndef CUW_BASE_FILES_H
#define CUW_BASE_FILES_H

#include "base/text.h"
#include <limits.h>

/* Creates the folder and its parents, and replaces `path` with its absolute form. */
CUW_SHARED bool cuw_files_make_folder(char path[PATH_MAX]);

/* Opens the file afresh each time, since a program may close descriptors that it did not open. */
bool cuw_files_append(const char *path, const cuw_text *text);

#endif
