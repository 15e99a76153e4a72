/* Checks copies, fills and single address ranges. */
#ifndef CUW_OPS_COPY_H
#define CUW_OPS_COPY_H

#include "core/call.h"
#include "core/diagnose.h"

/* Checks the transfers of one call, and makes the call unless a check stops it. If `real` is null,
 * the backend makes the transfer. */
CUW_SHARED void cuw_check_transfers(cuw_call *call, const cuw_transfer *transfers, size_t count,
                                    const cuw_real_call *real);

/* Reports why CUDA has refused the transfers, if the reason can be found. */
CUW_SHARED void cuw_explain_refusal(cuw_call *call, const cuw_transfer *transfers, size_t count);

/* These three handle a copy or fill node of a graph on a GPU. cuw_check_node runs when the node is
 * created. cuw_check_node_blocks runs before each launch, because the blocks may have been freed
 * since. Both return whether the call may go ahead. cuw_note_node emits the node's accesses after
 * the launch. */
CUW_SHARED bool cuw_check_node(cuw_call *call, const cuw_transfer *transfer);
bool cuw_check_node_blocks(cuw_call *call, const cuw_transfer *transfer);
void cuw_note_node(cuw_call *call, const cuw_transfer *transfer, cuw_stream stream,
                   cuw_epoch epoch);

/* Checks a range that CUDA itself will not validate, against the block that contains the address
 * `inside`. Reports any fault, and returns whether the range is valid. */
bool cuw_check_use(cuw_call *call, const cuw_use *use, uintptr_t inside, cuw_address_info *info);
/* Like cuw_check_use, but only fills in `report`, which then points to `use` and `info`. */
bool cuw_judge_use(const cuw_use *use, uintptr_t inside, cuw_address_info *info,
                   cuw_report *report);

#endif
