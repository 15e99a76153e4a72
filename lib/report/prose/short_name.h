/* Shortens C++ function names for the text report. Templates such as those of Kokkos and Thrust
 * produce names that fill many lines. Logs and suppressions keep the full names. */
#ifndef CUW_REPORT_PROSE_SHORT_NAME_H
#define CUW_REPORT_PROSE_SHORT_NAME_H

#include "base/base.h"

enum { CUW_SHORT_NAME = 100, CUW_SHORT_NAME_BUFFER = 1024 };

/* Returns a name of up to CUW_SHORT_NAME bytes unchanged. For a longer name, returns `buffer` with
 * a shortened copy. In the copy, "..." replaces the contents of brackets, deepest first, until the
 * name fits or all brackets are empty. The version namespaces of Thrust and CUB are also
 * dropped. */
CUW_SHARED const char *cuw_short_name(const char *function, char buffer[CUW_SHORT_NAME_BUFFER]);

#endif
