/* Keeps the messages that outlive their calls. Each can be found by its request, its owner or
 * both. */
#ifndef CUW_ENTRY_PRELOAD_MPI_PENDING_H
#define CUW_ENTRY_PRELOAD_MPI_PENDING_H

#include "entry/preload/mpi/mpi_call.h"

typedef struct {
    unsigned kinds; /* A set of mpi_owner_kind bits. */
    uintptr_t handle;
    bool has_detail;
    uintptr_t detail;
} mpi_owner_key;

typedef struct mpi_pending {
    cuw_message message;
    const mpi_transfer *row;
    void *narrowed;      /* As in mpi_call. */
    uintptr_t request;   /* The request's handle, if `stored_at` is set. */
    uintptr_t stored_at; /* The address at which MPI stored that handle. */
    mpi_owner_key owner;

    uint64_t number;
    struct mpi_pending *same_request, *prev, *next;
} mpi_pending;

/* Returns the owner that the call's arguments name, or a zeroed key. */
mpi_owner_key hook_mpi_owner_key(const mpi_call *call, const mpi_owner *row);

/* Takes ownership of a record from cuw_heap_alloc. Returns false if memory has run out; the caller
 * then still owns the record. */
bool hook_mpi_keep(mpi_pending *added);
/* Frees a record whose message is closed. */
void hook_mpi_discard(mpi_pending *record);

bool hook_mpi_any_request(void);
/* Returns the serial number of the newest record. A caller reads it before the real call and passes
 * it as `until`. Newer records are then left alone: they belong to another thread, to which MPI has
 * given the same handle in the meantime. */
uint64_t hook_mpi_newest(void);
/* Removes and returns one record of the request, or null. It prefers the record whose handle MPI
 * stored at `address`. */
mpi_pending *hook_mpi_take_request(uintptr_t handle, uintptr_t address, uint64_t until);
/* Removes all records of the owner, and returns them as a list that is linked through `next`. */
mpi_pending *hook_mpi_take_owned(const mpi_owner_key *owner, uint64_t until);

#endif
