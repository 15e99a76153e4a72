/* Named groups of blocks. An owner is a number that is never used again; 0 is nobody. */
#ifndef CUW_REGISTRY_OWNERS_H
#define CUW_REGISTRY_OWNERS_H

#include "base/base.h"

/* 0 if memory has run out. */
CUW_SHARED uint32_t cuw_owners_create(const char *name);
/* Null if there is no such owner. */
CUW_SHARED const char *cuw_owners_name(uintptr_t owner);
CUW_SHARED void cuw_owners_remove(uint32_t owner);

#endif
