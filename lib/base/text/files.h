/* Files and folders that the library and the command both need. Failures set errno. */
#ifndef CUW_BASE_TEXT_FILES_H
#define CUW_BASE_TEXT_FILES_H

#include "base/text/text.h"
#include <limits.h>

/* Creates the folder and its parents, and replaces `path` with its absolute form. */
CUW_SHARED bool cuw_files_make_folder(char path[PATH_MAX]);

/* Calls a function that opens files. If the process has no descriptor left, the function runs in a
 * helper that shares our memory but has descriptors of its own, while this thread waits. */
void cuw_files_with_descriptors(void (*function)(void *), void *argument);

/* Appends to a file. It opens the file each time, because a program may close descriptors that it
 * did not open. */
bool cuw_files_append(const char *path, const cuw_text *text);
/* Creates an empty file. Fails if the file already exists. */
bool cuw_files_create(const char *path);

/* Reads a whole file into a block that the caller frees with cuw_heap_free. Zero bytes follow the
 * contents, so that a reader of a short file's header stays inside the block. Returns null if the
 * file cannot be read, and then sets `was_opened` to tell whether it could be opened. */
CUW_SHARED char *cuw_files_read(const char *path, size_t *bytes, bool *was_opened);

#endif
