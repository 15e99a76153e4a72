/* The messages that outlive their calls. Each is kept under a request, an owner or both. */
#ifndef CUW_ENTRY_PRELOAD_MPI_PENDING_H
#define CUW_ENTRY_PRELOAD_MPI_PENDING_H

#include "entry/preload/mpi/mpi_call.h"

typedef struct {
    unsigned kinds; /* of mpi_owner_kind */
    uintptr_t handle;
    bool has_detail;
    uintptr_t detail;
} mpi_owner_key;

typedef struct mpi_pending {
    cuw_message message;
    const mpi_transfer *row;
    void *narrowed;      /* as in mpi_call */
    uintptr_t request;   /* its handle, if `stored_at` is set */
    uintptr_t stored_at; /* where MPI put that handle */
    mpi_owner_key owner;

    uint64_t number;
    struct mpi_pending *same_request, *prev, *next;
} mpi_pending;

/* The owner that the call names. */
mpi_owner_key hook_mpi_owner_key(const mpi_call *call, const mpi_owner *row);

/* Takes over a record from cuw_heap_alloc. False if memory has run out; the caller then keeps it.
 */
bool hook_mpi_keep(mpi_pending *added);
/* Frees a record whose message is closed. */
void hook_mpi_discard(mpi_pending *record);

bool hook_mpi_any_request(void);
/* The number of the newest record. A caller reads it before the real call and passes it as `until`,
 * because a newer record is of another thread, which MPI has given the same handle since. */
uint64_t hook_mpi_newest(void);
/* Removes one record of the request, by preference the one stored at that address; or gives null.
 */
mpi_pending *hook_mpi_take_request(uintptr_t handle, uintptr_t address, uint64_t until);
/* Removes all records of the owner, as a list through `next`. */
mpi_pending *hook_mpi_take_owned(const mpi_owner_key *owner, uint64_t until);

#endif
