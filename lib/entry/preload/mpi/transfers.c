/* The calls that take buffers. */
#include "entry/preload/mpi/mpi_call.h"
#include "ops/pair.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "runtime/start.h"

/* MPI_IN_PLACE and MPI_BOTTOM lie in no block. */
static cuw_message_buffer examine(const mpi_call *call, const mpi_transfer *row, bool writes) {
    uintptr_t pointer = row->buffers[writes].shape ? call->words[row->buffers[writes].pointer] : 0;
    bool in_block = pointer && pointer < CUW_IN_POOL && cuw_blocks_holding(pointer, NULL);
    if (!in_block && !cuw_pairs_may_hold(pointer, 1))
        return (cuw_message_buffer){0};
    if (!call->library->handle_bytes) {
        cuw_count_unchecked("calls of an unknown MPI");
        return (cuw_message_buffer){0};
    }
    cuw_message_buffer buffer = hook_mpi_describe(call, row, writes);
    size_t span = buffer.use == CUW_USES_BLOCK ? SIZE_MAX : cuw_region_span(&buffer.region);
    if (buffer.use && cuw_pairs_may_hold(pointer, 1))
        cuw_check_pair_lent(call->name,
                            buffer.use == CUW_USES_BLOCK ? pointer : buffer.region.start, span,
                            !writes && buffer.use == CUW_USES_REGION && buffer.region.rows == 1,
                            row->ending != BLOCKS);
    return in_block ? buffer : (cuw_message_buffer){0};
}

static void begin(mpi_call *call, const mpi_transfer *row, cuw_message *message) {
    cuw_call checked = {.name = call->name};
    cuw_call_begin(&checked);
    cuw_message_open(&checked, message);
    if (row->ending == ENDS_UNSEEN)
        cuw_message_abandon(message);
    else if (row->ending == PERSISTS)
        cuw_message_close(&checked, message);
    else
        cuw_message_start(&checked, message);
    cuw_call_end(&checked);
    for (int i = 0; i < 2; i++)
        if (message->buffers[i].use)
            call->words[row->buffers[i].pointer] =
                message->buffers[i].pointer + message->buffers[i].to_host;
}

int hook_mpi_transfer(mpi_call *call, const mpi_transfer *row) {
    cuw_message message = {
        call->name, row->ending != BLOCKS, {examine(call, row, false), examine(call, row, true)}};
    if (!message.buffers[0].use && !message.buffers[1].use)
        return hook_call(call->real, call->words);
    begin(call, row, &message);
    int status = hook_call(call->real, call->words);
    cuw_call checked = {.name = call->name};
    cuw_call_begin(&checked);
    if (row->ending != ENDS_UNSEEN && (status || row->ending == BLOCKS ||
                                       !hook_mpi_remember(call->library, call->words[row->request],
                                                          &message, row->ending == PERSISTS)))
        cuw_message_close(&checked, &message);
    cuw_call_end(&checked);
    return status;
}
