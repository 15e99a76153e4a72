/* Reads the source line that a stack frame refers to. These functions do not call malloc. */
#ifndef CUW_REPORT_SOURCE_LINE_H
#define CUW_REPORT_SOURCE_LINE_H

#include "stack/symbols.h"
#include <limits.h>

/* Sets the path by which the frame's source file can be opened, or returns false. */
CUW_SHARED bool cuw_source_locate(const cuw_frame *frame, char path[PATH_MAX]);

/* Copies the frame's source line without whitespace and comments, truncated to the buffer. Returns
 * false if the file cannot be read or has no such line, as can happen after a #line directive. */
bool cuw_source_read_code(const cuw_frame *frame, char *code, size_t size);

#endif
