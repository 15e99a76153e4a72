/* Interned strings, such as labels and paths. Each is stored once, for the life of the process. */
#ifndef CUW_BASE_TEXT_NAMES_H
#define CUW_BASE_TEXT_NAMES_H

#include "base/base.h"

/* Longer names of kernels and variables are truncated to this length. */
enum { CUW_LONGEST_SYMBOL = 1 << 16 };

enum { CUW_MAX_NAMES = 1 << 18 };

/* Returns a permanent copy of at most `limit` bytes of `text`, or "" if the table or memory is
 * full. */
CUW_SHARED const char *cuw_names_intern(const char *text, size_t limit);

#endif
