/* Named groups of blocks. An owner is a number that is never used again; 0 is nobody. */
#ifndef CUW_OPS_OWNER_H
#define CUW_OPS_OWNER_H

#include "core/call.h"
#include "report/prose.h"

/* 0 if memory has run out. */
uint32_t cuw_owners_create(const char *name);
bool cuw_owners_exists(uintptr_t owner);
/* As in: owner "mesh", or: no owner. */
cuw_phrase cuw_owners_name(uint32_t owner);
void cuw_owners_destroy(cuw_call *call, uint32_t owner, cuw_leftovers leftovers);

#endif
