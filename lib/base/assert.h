/* Invariants. They are checked in the library that the tests use, and cost nothing elsewhere. */
#include "base/text/text.h"
#include <stdlib.h>

#ifndef CUW_ASSERTIONS
#define CUW_ASSERTIONS 0
#endif

#define CUW_ASSERT(condition)       \
    (!CUW_ASSERTIONS || (condition) \
         ? (void)0                  \
         : (cuw_say("%s:%d: assertion failed: %s", __FILE__, __LINE__, #condition), abort()))
