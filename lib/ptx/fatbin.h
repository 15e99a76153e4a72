/* Fat binaries: the containers in which nvcc keeps a module's PTX and machine code. */
#ifndef CUW_PTX_FATBIN_H
#define CUW_PTX_FATBIN_H

#include "ptx/module.h"

/* Whether it is what nvcc puts into a program, for the runtime to register. */
bool cuw_fatbin_is_wrapper(const void *image);

/* The newest architecture up to `most` that the module was built for, as in 90; or else the oldest
 * above that. 0 if the image is no fat binary and no wrapper of one. */
CUW_SHARED int cuw_fatbin_architecture(const void *image, int most);

/* The PTX in anything that the driver loads as a module: the text itself, or a fat binary's newest
 * that a device of that architecture can run. Empty if there is none. Fails through the arena. */
cuw_span cuw_fatbin_ptx(cuw_arena *arena, const void *image, int architecture);

/* Whether that device would run machine code for a newer architecture than that PTX is for. Such
 * code may come from other source lines. */
bool cuw_fatbin_has_newer_code(const void *image, int architecture);

/* With -rdc an image is linked from several, which alone have PTX. Otherwise it is its only unit.
 * Null follows the last. */
const void *cuw_fatbin_unit(const void *image, size_t index);

#endif
