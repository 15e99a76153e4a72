/* Supports the program's queries about pointers, which must not reveal padding or the
 * quarantine. */
#ifndef CUW_OPS_APPEARANCE_H
#define CUW_OPS_APPEARANCE_H

#include "base/base.h"

/* Records that the program has asked for the device pointer of a pinned block. */
CUW_SHARED void cuw_check_mapped(uintptr_t address);

/* What CUDA would say about an address if there were no padding and no quarantine. */
typedef struct {
    bool hidden;    /* The address is in padding or in a freed block. */
    uintptr_t base; /* The base of the block, or 0 if CUDA's own answer is right. */
    size_t bytes;
} cuw_appearance;
CUW_SHARED cuw_appearance cuw_check_appearance(uintptr_t address);

#endif
