/* Assertions of invariants. They are checked only in the build of the library that the tests use.
 */
#ifndef CUW_BASE_ASSERT_H
#define CUW_BASE_ASSERT_H

#include "base/text/text.h"
#include <stdlib.h>

/* The preloaded libraries and the simulated driver are built only once. They define CUW_ASSERTIONS
 * as this variable, so their assertions are on whenever they run with the tests' library. */
CUW_SHARED extern const bool cuw_has_assertions;

#ifndef CUW_ASSERTIONS
#define CUW_ASSERTIONS 0
#endif

#define CUW_ASSERT(condition)       \
    (!CUW_ASSERTIONS || (condition) \
         ? (void)0                  \
         : (cuw_say("%s:%d: assertion failed: %s", __FILE__, __LINE__, #condition), abort()))

#endif
