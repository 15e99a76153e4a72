/* Blocks that the program asks CUDA about. */
#ifndef CUW_OPS_APPEARANCE_H
#define CUW_OPS_APPEARANCE_H

#include "base/base.h"

/* The program has asked for the device's view of pinned memory. */
CUW_SHARED void cuw_check_mapped(uintptr_t address);

/* What CUDA would say of an address if we neither padded blocks nor held freed ones. */
typedef struct {
    bool hidden;    /* CUDA would not know it */
    uintptr_t base; /* of its block; 0 to let CUDA's answer stand */
    size_t bytes;
} cuw_appearance;
CUW_SHARED cuw_appearance cuw_check_appearance(uintptr_t address);

#endif
