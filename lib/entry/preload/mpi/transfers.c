/* Handles the MPI calls that take buffers: checks the buffers, and keeps the message if it outlives
 * the call. */
#include "base/heap.h"
#include "entry/preload/mpi/pending.h"
#include "registry/blocks.h"
#include "runtime/start.h"

static _Atomic bool has_joining_type;

void hook_mpi_note_joining_type(void) {
    has_joining_type = true;
}

static void allow_unknown(const mpi_call *call, uintptr_t pointer) {
    cuw_call checked = {.name = call->name};
    if (cuw_call_begin(&checked))
        cuw_message_allow_unknown(pointer);
    cuw_call_end(&checked);
}

/* Returns whether a buffer that we cannot decode may reach memory that we check. If the program
 * uses displacements in bytes, any buffer may, wherever its pointer lies. */
static bool may_concern_us(const mpi_buffer *buffer, uintptr_t pointer) {
    return cuw_message_needs_check(pointer, 1) ||
           ((has_joining_type || buffer->shape == SHAPE_TYPED) &&
            cuw_message_needs_check(0, SIZE_MAX));
}

/* Returns the buffer's bytes that need checks. A buffer whose bytes cannot be determined is counted
 * as unchecked, and gives an empty layout. */
static mpi_layout examine(const mpi_call *call, const mpi_transfer *row, const mpi_buffer *buffer) {
    uintptr_t pointer = call->words[buffer->pointer];
    bool is_known = call->library->abi.handle_bytes && buffer->shape != SHAPE_UNKNOWN;
    mpi_layout layout = is_known ? hook_mpi_describe(call, row, buffer) : (mpi_layout){0};
    if (is_known ? layout.has_failed : may_concern_us(buffer, pointer)) {
        hook_mpi_free_layout(&layout);
        allow_unknown(call, pointer);
    }
    return layout;
}

static void begin(mpi_call *call, const mpi_transfer *row, cuw_message *message) {
    cuw_call checked = {.name = call->name};
    cuw_call_begin(&checked);
    cuw_message_open(&checked, message);
    if (row->timing == LENDS)
        cuw_message_lend(message);
    else if (row->timing != PERSISTS)
        cuw_message_start(&checked, message);
    cuw_call_end(&checked);
    for (int i = 0; i < CUW_MESSAGE_BUFFERS; i++)
        if (message->buffers[i].to_host)
            call->words[row->buffers[i].pointer] =
                message->buffers[i].pointer + message->buffers[i].to_host;
}

static void end(const mpi_call *call, cuw_message *message, bool has_ended) {
    cuw_call checked = {.name = call->name};
    cuw_call_begin(&checked);
    cuw_message_close(&checked, message, has_ended);
    cuw_call_end(&checked);
}

/* Stores the message under its request or owner. Returns false if it has neither, or memory has run
 * out. */
static bool keep(const mpi_call *call, const mpi_transfer *row, const cuw_message *message) {
    mpi_pending *record = row->request || row->owner.kinds ? cuw_heap_alloc(sizeof *record) : NULL;
    if (!record)
        return false;
    *record = (mpi_pending){*message, row, call->narrowed,
                            .owner = hook_mpi_owner_key(call, &row->owner)};
    if (row->request) {
        record->stored_at = call->words[row->request];
        record->request = hook_mpi_handle_at(call->library, record->stored_at, 0);
    }
    if (hook_mpi_keep(record))
        return true;
    cuw_heap_free(record);
    return false;
}

/* Checks and forwards the call. Takes ownership of the first `count` layouts. */
static int make_checked_call(mpi_call *call, const mpi_transfer *row, const mpi_layout *layouts,
                             int count) {
    cuw_message message = {call->name, row->timing != BLOCKS};
    /* MPI passes the address of a window or an attached buffer back to the program and to other
     * ranks, so it must be given the program's own pointer. */
    bool keeps_pointer = row->timing == LENDS && !row->request;
    for (int i = 0; i < count; i++)
        message.buffers[i] = (cuw_message_buffer){
            row->buffers[i].does == WRITES, call->words[row->buffers[i].pointer], layouts[i].pieces,
            layouts[i].count, keeps_pointer};
    begin(call, row, &message);
    int status = hook_call(call->real, call->words);
    bool has_ended = status || row->timing == BLOCKS;
    if (row->timing == PERSISTS) /* Each MPI_Start opens the message again. */
        end(call, &message, true);
    if (!has_ended && keep(call, row, &message))
        return status;
    end(call, &message, has_ended);
    cuw_message_destroy(&message);
    if (has_ended)
        cuw_heap_free(call->narrowed);
    return status;
}

int hook_mpi_transfer(mpi_call *call, const mpi_transfer *row) {
    mpi_layout layouts[CUW_MESSAGE_BUFFERS];
    bool needs_message = call->narrowed != NULL;
    int count = 0;
    for (; count < CUW_MESSAGE_BUFFERS && row->buffers[count].shape; count++) {
        layouts[count] = examine(call, row, &row->buffers[count]);
        needs_message |= layouts[count].count != 0;
    }
    return needs_message ? make_checked_call(call, row, layouts, count)
                         : hook_call(call->real, call->words);
}
