/* Finds the pointers among a launch's arguments, and their blocks. */
#ifndef CUW_OPS_ARGUMENTS_H
#define CUW_OPS_ARGUMENTS_H

#include "core/launch_log.h"
#include "ops/launch.h"

/* Comes before the launch, which then hides the wait for the blocks' records. Returns the
 * registry's version: by the time of the search, another thread may have seen the kernel end and
 * freed them. */
uint64_t cuw_arguments_look_ahead(const cuw_launch *launch);

/* Sets the record's pointers, and for each one in a block the same element of `blocks`. */
void cuw_arguments_find(const cuw_launch *launch, uint64_t version, cuw_launch_record *record,
                        cuw_block blocks[CUW_LAUNCH_POINTERS]);

#endif
