/* The calls that take buffers. */
#include "checkers/stale/pairs.h"
#include "core/host_memory.h"
#include "entry/preload/mpi/mpi_call.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "runtime/start.h"

/* Where the size is not known, MPI may use the rest of the array. */
static cuw_region loan_of(const cuw_message_buffer *buffer) {
    uintptr_t base;
    size_t bytes;
    cuw_block block;
    if (buffer->use != CUW_USES_BLOCK)
        return cuw_region_linear(buffer->region.start, cuw_region_span(&buffer->region));
    if (cuw_blocks_holding(buffer->pointer, &block))
        base = block.start, bytes = block.extent;
    else if (!cuw_heap || !cuw_heap->find(buffer->pointer, &base, &bytes))
        return (cuw_region){0};
    return cuw_region_linear(buffer->pointer, base + bytes - buffer->pointer);
}

/* MPI_IN_PLACE and MPI_BOTTOM lie in no block. */
static cuw_message_buffer examine(const mpi_call *call, const mpi_transfer *row, bool writes) {
    uintptr_t pointer = row->buffers[writes].shape ? call->words[row->buffers[writes].pointer] : 0;
    bool is_address = pointer > 1 && pointer < CUW_IN_POOL,
         in_block = is_address && cuw_blocks_holding(pointer, NULL);
    if (!in_block && !(is_address && cuw_pairs_may_hold(pointer, SIZE_MAX)))
        return (cuw_message_buffer){0};
    if (!call->library->handle_bytes) {
        cuw_count(CUW_COUNT_UNKNOWN_MPI);
        return (cuw_message_buffer){0};
    }
    cuw_message_buffer buffer = hook_mpi_describe(call, row, writes);
    cuw_region loan = buffer.use ? loan_of(&buffer) : (cuw_region){0};
    if (cuw_pairs_may_hold(loan.start, loan.width))
        buffer.loan = loan;
    buffer.reads_loan = !writes && buffer.use == CUW_USES_REGION && buffer.region.rows == 1;
    buffer.use = in_block ? buffer.use : CUW_USES_NOTHING;
    return buffer;
}

static bool is_of_interest(const cuw_message_buffer *buffer) {
    return buffer->use || buffer->loan.width;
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
    if (!is_of_interest(&message.buffers[0]) && !is_of_interest(&message.buffers[1]))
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
