/* Keeps the addresses of dead blocks reserved, so that a stale pointer cannot point into a new
 * block. The reservations use address space, but no memory. */
#ifndef CUW_DEVICE_RESERVED_H
#define CUW_DEVICE_RESERVED_H

#include "base/base.h"

/* Each reason has its own quota, so that frees do not evict the ranges that a reset has
 * reserved. */
typedef enum { CUW_RESERVED_BY_FREE, CUW_RESERVED_BY_RESET, CUW_RESERVED_REASONS } cuw_reserved_by;

/* Use this in place of munmap. When the quota is used up, the oldest ranges are really unmapped.
 * Needs CUW_LOCK_SIMULATOR. */
void cuw_reserved_add(cuw_reserved_by reason, uintptr_t start, size_t bytes);

/* Reserves the pages of a block that a reset of a real GPU has freed, provided that the driver has
 * unmapped them. */
void cuw_reserved_claim(uintptr_t start, size_t bytes);

#endif
