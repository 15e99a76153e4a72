/* Fat binaries: the containers in which nvcc keeps a module's PTX and machine code. */
#ifndef CUW_PTX_BINARY_FATBIN_H
#define CUW_PTX_BINARY_FATBIN_H

#include "ptx/module.h"
#include "stack/debug/cursor.h"

typedef struct {
    uint32_t magic, version;
    const void *data;
    const void *const *units; /* in version 2; ends with null */
} cuw_fatbin_wrapper;

/* Makes one image of several units, as -rdc does. They end with null. */
CUW_SHARED cuw_fatbin_wrapper cuw_fatbin_wrap(const void *const *units);

/* Whether it is what nvcc puts into a program, for the runtime to register. */
CUW_SHARED bool cuw_fatbin_is_wrapper(const void *image);

/* The size of a fat binary, or of the one that a wrapper points to. 0 for anything else. */
CUW_SHARED size_t cuw_fatbin_bytes(const void *image);

/* The oldest architecture that the module has PTX for. With -rdc it is the newest of the units'
 * answers, because a device must run them all. 0 if there is no PTX, or no fat binary. */
CUW_SHARED int cuw_fatbin_oldest_ptx(const void *image);

/* The newest architecture up to `most` that the module was built for, as in 90; or else the oldest
 * above that. 0 if the image is no fat binary and no wrapper of one. */
CUW_SHARED int cuw_fatbin_architecture(const void *image, int most);

/* The PTX in anything that the driver loads as a module: the text itself, or a fat binary's newest
 * that a device of that architecture can run; INT_MAX stands for any device. Empty if there is
 * none. Fails through the arena. */
cuw_span cuw_fatbin_ptx(cuw_arena *arena, const void *image, int architecture);

/* The ELF file in a fat binary that such a device would run, or else the one for the nearest
 * architecture. Empty if there is none. Fails through the arena. */
cuw_cursor cuw_fatbin_code(cuw_arena *arena, const void *image, int architecture);

/* Whether that device would run machine code for a newer architecture than that PTX is for. Such
 * code may come from other source lines. */
bool cuw_fatbin_has_newer_code(const void *image, int architecture);
/* As cuw_fatbin_ptx, but the result is also empty if the device would run such newer code. */
cuw_span cuw_fatbin_matching_ptx(cuw_arena *arena, const void *image, int architecture);

/* With -rdc an image is linked from several, which alone have PTX. Otherwise it is its only unit.
 * Null follows the last. */
const void *cuw_fatbin_unit(const void *image, size_t index);

#endif
