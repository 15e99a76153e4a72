/* A stack in a form that survives edits and rebuilds, as in "allocate <- Mesh::build <- main". It
 * has no lines, parameters, template arguments, recursion or frames of the system's libraries.
 * Suppression files hold it, so it must never change. */
#ifndef CUW_REPORT_CALL_PATH_H
#define CUW_REPORT_CALL_PATH_H

#include "base/text.h"

/* A buffer of this size holds any path; a longer one loses its outermost callers. */
enum { CUW_CALL_PATH_BYTES = 4000 };

/* Stands for an empty one. */
#define CUW_UNKNOWN_CALL_PATH "?"

/* Adds the next frame, innermost first. */
CUW_SHARED void cuw_call_path_add(cuw_text *path, const char *function, const char *module);

#endif
