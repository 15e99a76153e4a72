/* C++ function names for the text report. Templates such as Kokkos's and Thrust's make names of
 * many lines; logs and suppressions keep those whole. */
#ifndef CUW_REPORT_PROSE_SHORT_NAME_H
#define CUW_REPORT_PROSE_SHORT_NAME_H

#include "base/base.h"

enum { CUW_SHORT_NAME = 100, CUW_SHORT_NAME_BUFFER = 1024 };

/* Returns a name of up to CUW_SHORT_NAME bytes as it is. In a longer one, "..." replaces what is
 * inside its brackets, deepest first, until it fits or all are empty, and the version namespaces of
 * Thrust and CUB are left out. The result is then in the buffer. */
CUW_SHARED const char *cuw_short_name(const char *function, char buffer[CUW_SHORT_NAME_BUFFER]);

#endif
