/* Writes a report to the path that -o names. */
#ifndef CUWARDEN_OUTPUT_H
#define CUWARDEN_OUTPUT_H

#include "base/text/text.h"

/* Replaces the file's contents. On failure, an existing regular file is unchanged, errno is set,
 * and the result is false. On success, the file keeps its links, owner and permissions. */
bool output_write(const char *path, const cuw_text *contents);

#endif
