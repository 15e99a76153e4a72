/* Keeps the addresses of dead blocks from being mapped again, so that a stale pointer does not meet
 * a new block. They take no memory. */
#ifndef CUW_DEVICE_RESERVED_H
#define CUW_DEVICE_RESERVED_H

#include "base/base.h"

/* Each reason has room of its own, so that frees do not push out what a reset has taken. */
typedef enum { CUW_RESERVED_BY_FREE, CUW_RESERVED_BY_RESET, CUW_RESERVED_REASONS } cuw_reserved_by;

/* Use this in place of munmap. When the room is full, the oldest ranges are really unmapped.
 * Needs CUW_LOCK_SIMULATOR. */
void cuw_reserved_add(cuw_reserved_by reason, uintptr_t start, size_t bytes);

/* Reserves the pages of a range that a GPU's reset has taken, if the driver has unmapped them. */
void cuw_reserved_claim(uintptr_t start, size_t bytes);

#endif
