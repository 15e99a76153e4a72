/* Owners, which are named groups of blocks. An owner is identified by a number that is never
 * reused, and 0 means no owner. */
#ifndef CUW_REGISTRY_OWNERS_H
#define CUW_REGISTRY_OWNERS_H

#include "base/base.h"

/* Returns the new owner's number, or 0 if memory has run out. */
CUW_SHARED uint32_t cuw_owners_create(const char *name);
/* Returns null if there is no such owner. */
CUW_SHARED const char *cuw_owners_name(uintptr_t owner);
CUW_SHARED void cuw_owners_remove(uint32_t owner);

#endif
