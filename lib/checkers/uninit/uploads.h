/* Remembers which bytes of each device block the host has uploaded. Those bytes are defined, even
 * where they equal the fill pattern. */
#ifndef CUW_CHECKERS_UNINIT_UPLOADS_H
#define CUW_CHECKERS_UNINIT_UPLOADS_H

#include "base/block.h"
#include "base/region.h"

/* One range of offsets that encloses all of a block's uploads. */
typedef struct {
    size_t from, to;
} cuw_uploaded;

void cuw_uploads_add(const cuw_block *block, const cuw_region *to);
cuw_uploaded cuw_uploads_of(const cuw_block *block);
void cuw_uploads_forget(const cuw_block *block);

#endif
