/* Reads a few lines of a source file. */
#ifndef CUWARDEN_MERGE_PAGE_SOURCE_H
#define CUWARDEN_MERGE_PAGE_SOURCE_H

#include <stdbool.h>

enum { SOURCE_MAX_CONTEXT = 2, SOURCE_MAX_BYTES = 240 };

/* The lines have no line ends, tabs, byte order mark or common indentation. Long lines are
 * truncated. */
typedef struct {
    int first, count; /* The number of the first line, and the number of lines. */
    char lines[2 * SOURCE_MAX_CONTEXT + 1][SOURCE_MAX_BYTES + sizeof "..."];
} source_excerpt;

/* Reads a line, with up to `context` lines on each side. Returns false if the file cannot be read
 * or has no such line. */
bool source_read(source_excerpt *excerpt, const char *path, int line, int context);

#endif
