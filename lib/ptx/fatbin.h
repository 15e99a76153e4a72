/* Fat binaries: the containers in which nvcc keeps a module's PTX and machine code. */
#ifndef CUW_PTX_FATBIN_H
#define CUW_PTX_FATBIN_H

#include "base/base.h"

/* The newest architecture up to `most` that the module was built for, as in 90; or else the oldest
 * above that. 0 if the image is no fat binary and no wrapper of one. */
CUW_SHARED int cuw_fatbin_architecture(const void *image, int most);

#endif
