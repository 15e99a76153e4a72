/* Stores pending messages in a hash table by request handle, and in a list if they have an
 * owner. */
#include "entry/preload/mpi/pending.h"
#include "base/heap.h"
#include "base/locks.h"
#include <stdatomic.h>

/* The records of one request handle. There may be several, because MPI may return the same handle
 * for all requests that complete immediately. */
typedef struct {
    uintptr_t handle;
    mpi_pending *records;
    UT_hash_handle hh;
} request;

/* CUW_LOCK_ENTRANCE protects the table and the list. */
static request *requests;
static mpi_pending *owned;

static _Atomic size_t request_count, owned_count;
static _Atomic uint64_t newest;

mpi_owner_key hook_mpi_owner_key(const mpi_call *call, const mpi_owner *row) {
    uintptr_t word = call->words[row->handle], detail = call->words[row->detail];
    if (!row->kinds || !word)
        return (mpi_owner_key){0};
    /* An MPI_File is a pointer in every implementation. */
    uintptr_t handle = row->kinds == OWNER_FILE   ? word
                       : row->given == BY_POINTER ? hook_mpi_handle_at(call->library, word, 0)
                                                  : hook_mpi_handle(call->library, word);
    return (mpi_owner_key){row->kinds, handle, row->has_detail,
                           row->kinds == OWNER_EPOCH ? (unsigned)detail : detail};
}

static request *find_request(uintptr_t handle) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ENTRANCE);
    request *found;
    HASH_FIND(hh, requests, &handle, sizeof handle, found);
    return found;
}

static bool link_to_request(mpi_pending *added) {
    request *found = find_request(added->request);
    if (!found && (found = cuw_heap_alloc(sizeof *found))) {
        found->handle = added->request;
        HASH_ADD(hh, requests, handle, sizeof found->handle, found);
    }
    if (!found || !found->hh.tbl) {
        cuw_heap_free(found);
        return false;
    }
    LL_PREPEND2(found->records, added, same_request);
    request_count++;
    return true;
}

bool hook_mpi_keep(mpi_pending *added) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    added->number = added->number ? added->number : ++newest;
    bool is_kept = !added->stored_at || link_to_request(added);
    if (is_kept && added->owner.kinds) {
        DL_APPEND(owned, added);
        owned_count++;
    }
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return is_kept;
}

void hook_mpi_discard(mpi_pending *record) {
    CUW_ASSERT(record->message.use == CUW_MESSAGE_IDLE);
    cuw_message_destroy(&record->message);
    cuw_heap_free(record->narrowed);
    cuw_heap_free(record);
}

bool hook_mpi_any_request(void) {
    return request_count != 0;
}

uint64_t hook_mpi_newest(void) {
    return newest;
}

static void unlink_record(mpi_pending *record) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ENTRANCE);
    request *found = record->stored_at ? find_request(record->request) : NULL;
    CUW_ASSERT(found || !record->stored_at);
    if (found) {
        LL_DELETE2(found->records, record, same_request);
        request_count--;
    }
    if (found && !found->records) {
        HASH_DELETE(hh, requests, found);
        cuw_heap_free(found);
    }
    if (record->owner.kinds) {
        DL_DELETE(owned, record);
        owned_count--;
    }
    CUW_ASSERT(!requests == !request_count && !owned == !owned_count);
}

mpi_pending *hook_mpi_take_request(uintptr_t handle, uintptr_t address, uint64_t until) {
    mpi_pending *taken = NULL;
    cuw_lock(CUW_LOCK_ENTRANCE);
    const request *found = find_request(handle);
    for (mpi_pending *at = found ? found->records : NULL; at; at = at->same_request)
        if (at->number <= until && (!taken || taken->stored_at != address))
            taken = at;
    if (taken)
        unlink_record(taken);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return taken;
}

static bool is_owned_by(const mpi_pending *record, const mpi_owner_key *owner) {
    return record->owner.kinds & owner->kinds && record->owner.handle == owner->handle &&
           (!owner->has_detail || record->owner.detail == owner->detail);
}

mpi_pending *hook_mpi_take_owned(const mpi_owner_key *owner, uint64_t until) {
    mpi_pending *taken = NULL, *at, *next;
    if (!owned_count)
        return NULL;
    cuw_lock(CUW_LOCK_ENTRANCE);
    DL_FOREACH_SAFE (owned, at, next)
        if (at->number <= until && is_owned_by(at, owner)) {
            unlink_record(at);
            LL_PREPEND(taken, at);
        }
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return taken;
}
