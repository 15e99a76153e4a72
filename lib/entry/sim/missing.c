/* Every other function of the real runtime names itself. The build lists them, and links this file
 * last, so that any other definition wins. */
#include "base/base.h"

int sim_unsupported(const char *name);

#define MISSING(name)                                            \
    __attribute__((weak, visibility("default"))) int name(void); \
    int name(void) {                                             \
        return sim_unsupported(#name);                           \
    }
#include "runtime_functions.def"
