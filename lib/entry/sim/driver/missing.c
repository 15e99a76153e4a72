/* Every other function of the real driver names itself. The build lists them, and links this file
 * last, so that any other definition wins. */
#include "entry/sim/driver/callers.h"

#define MISSING(name)                                            \
    __attribute__((weak, visibility("default"))) int name(void); \
    int name(void) {                                             \
        return sim_driver_unsupported(#name);                    \
    }
#include "driver_functions.def"
