/* Writes a report to the path that -o names. */
#ifndef CUWARDEN_OUTPUT_H
#define CUWARDEN_OUTPUT_H

#include "base/text/text.h"

/* Gives the file these contents. A regular file that exists is as it was if this fails, and keeps
 * its links, owner and permissions if it does not. Returns false and sets errno on failure. */
bool output_write(const char *path, const cuw_text *contents);

#endif
