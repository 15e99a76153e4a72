/* Labels and paths, each stored once for the life of the process. */
#ifndef CUW_BASE_NAMES_H
#define CUW_BASE_NAMES_H

#include "base/base.h"

enum { CUW_MAX_NAMES = 1 << 18 };

/* A lasting copy of at most `limit` bytes of `text`. Empty if there is no room for it. */
CUW_SHARED const char *cuw_names_intern(const char *text, size_t limit);

#endif
