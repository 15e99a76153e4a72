/* Handles the calls that start or end pending messages through their requests, windows or files. */
#include "base/heap.h"
#include "entry/preload/mpi/pending.h"
#include "runtime/start.h"

/* The requests of one call. The handles are copied first, because MPI clears those that
 * complete. */
typedef struct {
    const mpi_call *call;
    const mpi_request_call *row;
    uintptr_t list, *handles;
    int count, status;
    uint64_t until;
} request_list;

static void close_message(const mpi_call *call, mpi_pending *record, bool has_ended) {
    cuw_call checked = {.name = call->name};
    cuw_call_begin(&checked);
    cuw_message_close(&checked, &record->message, has_ended);
    cuw_call_end(&checked);
}

static void restart_message(const mpi_call *call, mpi_pending *record) {
    cuw_call checked = {.name = call->name};
    cuw_call_begin(&checked);
    cuw_message_close(&checked, &record->message, true);
    cuw_message_open(&checked, &record->message);
    cuw_message_start(&checked, &record->message);
    cuw_call_end(&checked);
}

/* Applies the call to one record, and returns whether its request still exists. If the request was
 * freed or its wait failed, the message does not count as ended, because MPI may go on with it. */
static bool update(const request_list *own, mpi_pending *record) {
    bool frees = own->row->does == FREES;
    if (record->row->timing == LENDS) {
        if (frees)
            close_message(own->call, record, true);
        return !frees;
    }
    if (own->row->does == STARTS && record->row->timing == PERSISTS)
        restart_message(own->call, record);
    else
        close_message(own->call, record, !frees && !own->status);
    return record->row->timing == PERSISTS && !frees;
}

/* Applies the call to the request at `index`. Several messages may share its handle. If the program
 * has moved the handle from where MPI stored it, we cannot tell which is meant, so all are
 * updated. */
static void apply(const request_list *own, int index) {
    uintptr_t address = own->list + (size_t)index * own->call->library->abi.handle_bytes;
    bool is_the_one = false;
    for (mpi_pending *record; !is_the_one && (record = hook_mpi_take_request(
                                                  own->handles[index], address, own->until));) {
        is_the_one = record->stored_at == address;
        bool still_exists = update(own, record);
        if (still_exists && hook_mpi_keep(record))
            return;
        if (still_exists)
            close_message(own->call, record, false);
        hook_mpi_discard(record);
    }
}

/* If the call has failed, we do not know which requests have completed, so we stop checking all of
 * them. */
static void apply_to_ended(const request_list *own) {
    const mpi_request_call *row = own->row;
    const int *const *results = (const int *const *)own->call->words;
    bool is_all = own->status || row->ended == ALL;
    const int *indices = row->ended == ONE ? results[2] : results[3];
    int ended = is_all ? own->count : row->ended == ONE ? 1 : *results[2];
    for (int i = 0; i < ended && (own->status || !row->flag || *results[row->flag]); i++) {
        int index = is_all ? i : indices[i];
        if (index >= 0 && index < own->count)
            apply(own, index);
    }
}

int hook_mpi_requests(const mpi_call *call, const mpi_request_call *row) {
    if (!hook_mpi_any_request())
        return hook_call(call->real, call->words);
    request_list own = {call, row, .count = row->given == AS_LIST ? (int)call->words[0] : 1,
                        .until = hook_mpi_newest()};
    own.list = row->given == BY_VALUE ? (uintptr_t)call->words : call->words[row->given == AS_LIST];
    if (own.count > 0 && (row->given == BY_VALUE || own.list))
        own.handles = cuw_heap_alloc((size_t)own.count * sizeof *own.handles);
    for (int i = 0; own.handles && i < own.count; i++)
        own.handles[i] = hook_mpi_handle_at(call->library, own.list, (size_t)i);
    for (int i = 0; own.handles && row->does == STARTS && i < own.count; i++)
        apply(&own, i);
    own.status = hook_call(call->real, call->words);
    if (own.handles && row->does != STARTS)
        apply_to_ended(&own);
    cuw_heap_free(own.handles);
    return own.status;
}

int hook_mpi_release(const mpi_call *call, const mpi_owner *row) {
    if (!call->library->abi.handle_bytes)
        return hook_call(call->real, call->words);
    mpi_owner_key owner = hook_mpi_owner_key(call, row);
    uint64_t until = hook_mpi_newest();
    int status = hook_call(call->real, call->words);
    for (mpi_pending *record = hook_mpi_take_owned(&owner, until), *next; record; record = next) {
        next = record->next;
        close_message(call, record, !status);
        hook_mpi_discard(record);
    }
    return status;
}
