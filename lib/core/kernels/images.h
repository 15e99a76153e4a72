/* The fat binaries of the program, which are read only when a finding depends on a kernel's code.
 */
#ifndef CUW_CORE_KERNELS_IMAGES_H
#define CUW_CORE_KERNELS_IMAGES_H

#include "base/base.h"

/* Remembers an image if it is a fat binary wrapper, which lasts as long as its library does. */
CUW_SHARED void cuw_images_add(const void *image);

/* Sets loaded[i] to whether the kernel loads the i'th eight bytes of that parameter as one word, as
 * it would a pointer. Returns false if the kernel's PTX cannot be found. */
bool cuw_images_words_loaded(const char *symbol, int parameter, bool *loaded, size_t count);

#endif
