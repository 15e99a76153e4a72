/* The messages that requests stand for, and the calls that start and end them. */
#include "base/heap.h"
#include "base/locks.h"
#include "entry/preload/mpi/mpi_call.h"
#include "runtime/start.h"
#include <stdatomic.h>

typedef struct pending {
    cuw_message message;
    uint64_t number;
    bool persists;
    uintptr_t stored_at; /* where MPI put the handle */
    struct pending *next;
} pending;

/* Requests that are complete at once may all have one handle. */
typedef struct {
    uintptr_t handle;
    pending *messages;
    UT_hash_handle hh;
} request;

static request *_Atomic requests; /* under CUW_LOCK_ENTRANCE */
static _Atomic uint64_t newest;

static uintptr_t handle_at(const mpi_library *library, uintptr_t list, size_t index) {
    return library->handle_bytes == sizeof(int) ? ((const unsigned *)list)[index]
                                                : ((const uintptr_t *)list)[index];
}

/* Takes the message over. */
static bool add(uintptr_t handle, pending *added) {
    request *table, *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    table = requests;
    HASH_FIND(hh, table, &handle, sizeof handle, found);
    if (!found && (found = cuw_heap_alloc(sizeof *found))) {
        found->handle = handle;
        HASH_ADD(hh, table, handle, sizeof handle, found);
    }
    bool is_added = found && found->hh.tbl;
    if (is_added)
        LL_PREPEND(found->messages, added);
    requests = table;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (!is_added) {
        cuw_heap_free(found);
        cuw_heap_free(added);
    }
    return is_added;
}

bool hook_mpi_remember(const mpi_library *library, uintptr_t address, const cuw_message *message,
                       bool persists) {
    pending *added = cuw_heap_alloc(sizeof *added);
    if (added)
        *added = (pending){*message, ++newest, persists, address};
    return added && add(handle_at(library, address, 0), added);
}

/* Prefers the one that was stored at that address. A newer one is of another thread, which has been
 * given the handle since. */
static pending *take(uintptr_t handle, uintptr_t address, uint64_t until) {
    request *table, *found;
    pending *taken = NULL;
    cuw_lock(CUW_LOCK_ENTRANCE);
    table = requests;
    HASH_FIND(hh, table, &handle, sizeof handle, found);
    for (pending *at = found ? found->messages : NULL; at; at = at->next)
        if (at->number <= until && (!taken || taken->stored_at != address))
            taken = at;
    if (taken)
        LL_DELETE(found->messages, taken);
    if (found && !found->messages) {
        HASH_DELETE(hh, table, found);
        cuw_heap_free(found);
    }
    requests = table;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return taken;
}

static uintptr_t list_of(const mpi_call *call, const mpi_request_call *row) {
    return row->given == BY_VALUE ? (uintptr_t)call->words : call->words[row->given == AS_LIST];
}

/* If the program has moved a shared handle, it may stand for any of its messages. */
static void apply(const mpi_call *call, const mpi_request_call *row, const uintptr_t *handles,
                  int index, uint64_t until) {
    uintptr_t handle = handles[index],
              address = list_of(call, row) + (size_t)index * call->library->handle_bytes;
    bool is_the_one = false;
    for (pending *own; !is_the_one && (own = take(handle, address, until));) {
        is_the_one = own->stored_at == address;
        own->message.has_loans &= row->does != FREES; /* which does not wait */
        cuw_call checked = {.name = call->name};
        cuw_call_begin(&checked);
        cuw_message_close(&checked, &own->message);
        if (own->persists && row->does == STARTS) {
            cuw_message_open(&checked, &own->message);
            cuw_message_start(&checked, &own->message);
        }
        cuw_call_end(&checked);
        if (own->persists && row->does != FREES) {
            add(handle, own);
            return;
        }
        cuw_heap_free(own);
    }
}

/* After a failure nothing is known, so all count as ended. */
static void apply_to_ended(const mpi_call *call, const mpi_request_call *row, int status,
                           const uintptr_t *handles, int count, uint64_t until) {
    const int *const *results = (const int *const *)call->words;
    bool is_all = status || row->ended == ALL;
    const int *indices = row->ended == ONE ? results[2] : results[3];
    int ended = is_all ? count : row->ended == ONE ? 1 : *results[2];
    for (int i = 0; i < ended && (status || !row->flag || *results[row->flag]); i++) {
        int index = is_all ? i : indices[i];
        if (index >= 0 && index < count)
            apply(call, row, handles, index, until);
    }
}

int hook_mpi_requests(const mpi_call *call, const mpi_request_call *row) {
    int count = row->given == AS_LIST ? (int)call->words[0] : 1;
    uintptr_t list = list_of(call, row);
    uint64_t until = newest;
    /* MPI clears the handles of those that end. */
    uintptr_t *handles = requests && count > 0 && (row->given == BY_VALUE || list)
                             ? cuw_heap_alloc((size_t)count * sizeof *handles)
                             : NULL;
    for (int i = 0; handles && i < count; i++)
        handles[i] = handle_at(call->library, list, (size_t)i);
    for (int i = 0; handles && row->does == STARTS && i < count; i++)
        apply(call, row, handles, i, until);
    int status = hook_call(call->real, call->words);
    if (handles && row->does != STARTS)
        apply_to_ended(call, row, status, handles, count, until);
    cuw_heap_free(handles);
    return status;
}
