/* Labels and paths, each stored once for the life of the process. */
#ifndef CUW_BASE_TEXT_NAMES_H
#define CUW_BASE_TEXT_NAMES_H

#include "base/base.h"

/* A kernel or variable with a longer name is known by the start of that. */
enum { CUW_LONGEST_SYMBOL = 1 << 16 };

enum { CUW_MAX_NAMES = 1 << 18 };

/* A lasting copy of at most `limit` bytes of `text`. Empty if there is no room for it. */
CUW_SHARED const char *cuw_names_intern(const char *text, size_t limit);

#endif
