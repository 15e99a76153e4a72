/* The checks of copies, fills and single ranges. */
#ifndef CUW_OPS_COPY_H
#define CUW_OPS_COPY_H

#include "core/call.h"
#include "core/diagnose.h"

/* Checks the transfers of one call and, unless a fault stops it, carries it out. `real` is null
 * for the backend's transfer. */
CUW_SHARED void cuw_check_transfers(cuw_call *call, const cuw_transfer *transfers, size_t count,
                                    const cuw_real_call *real);

/* Reports why CUDA has refused them, if that can be told. */
CUW_SHARED void cuw_explain_refusal(cuw_call *call, const cuw_transfer *transfers, size_t count);

/* A transfer that is a node of a graph on a GPU: as it becomes one; before a launch, by when its
 * blocks may be gone; and after. The first two return whether the call may go ahead. */
CUW_SHARED bool cuw_check_node(cuw_call *call, const cuw_transfer *transfer);
bool cuw_check_node_blocks(cuw_call *call, const cuw_transfer *transfer);
void cuw_note_node(cuw_call *call, const cuw_transfer *transfer, cuw_stream stream,
                   cuw_epoch epoch);

/* Checks a range that no CUDA call is about to vouch for, in the block that holds `inside`.
 * Returns whether it is valid. */
bool cuw_check_use(cuw_call *call, const cuw_use *use, uintptr_t inside, cuw_address_info *info);
/* Does the same, but only fills in the report, which points to `use` and `info`. */
bool cuw_judge_use(const cuw_use *use, uintptr_t inside, cuw_address_info *info,
                   cuw_report *report);

#endif
