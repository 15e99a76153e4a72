/* Reads fat binaries, the containers in which nvcc stores a module's PTX and machine code. */
#ifndef CUW_PTX_BINARY_FATBIN_H
#define CUW_PTX_BINARY_FATBIN_H

#include "ptx/module.h"
#include "stack/debug/cursor.h"

typedef struct {
    uint32_t magic, version;
    const void *data;
    const void *const *units; /* In version 2, the null-terminated list of units. */
} cuw_fatbin_wrapper;

/* Makes one image from a null-terminated list of translation units, as -rdc does. */
CUW_SHARED cuw_fatbin_wrapper cuw_fatbin_wrap(const void *const *units);

/* Tells whether the image is the wrapper that nvcc embeds in a program for the runtime to
 * register. */
CUW_SHARED bool cuw_fatbin_is_wrapper(const void *image);

/* Returns the size of a fat binary, or of the fat binary that a wrapper points to. Returns 0 for
 * any other image. */
CUW_SHARED size_t cuw_fatbin_bytes(const void *image);

/* Returns the oldest architecture that the module has PTX for. With -rdc, returns the maximum of
 * that value over all units, because a device must run every unit. Returns 0 if the image has no
 * PTX or is not a fat binary. */
CUW_SHARED int cuw_fatbin_oldest_ptx(const void *image);

/* Returns the newest architecture up to `most` that the module was built for, such as 90, or else
 * the oldest one above `most`. Returns 0 unless the image is a fat binary or its wrapper. */
CUW_SHARED int cuw_fatbin_architecture(const void *image, int most);

/* Returns the PTX of any image that the driver can load. That is the image itself if it is text,
 * and for a fat binary the newest PTX that a device of the given architecture can run. INT_MAX
 * stands for any device. The result is empty if there is no such PTX. Errors fail through the
 * arena. */
cuw_span cuw_fatbin_ptx(cuw_arena *arena, const void *image, int architecture);

/* Returns the cubin in a fat binary that a device of the given architecture would run, or else the
 * cubin for the nearest architecture. The result is empty if there is no cubin. Errors fail through
 * the arena. */
cuw_cursor cuw_fatbin_code(cuw_arena *arena, const void *image, int architecture);

/* Tells whether the device would run machine code that was built for a newer architecture than the
 * PTX that cuw_fatbin_ptx returns. Such code may be compiled from different source lines. */
bool cuw_fatbin_has_newer_code(const void *image, int architecture);
/* Like cuw_fatbin_ptx, but also returns an empty span if cuw_fatbin_has_newer_code is true. */
cuw_span cuw_fatbin_matching_ptx(cuw_arena *arena, const void *image, int architecture);

/* Returns the image's translation unit with the given index, or null after the last. With -rdc an
 * image is linked from several units, and only the units hold PTX. Any other image is its own
 * single unit. */
const void *cuw_fatbin_unit(const void *image, size_t index);

#endif
