/* A layout is a set of bytes, stored as a short list of strided pieces. These functions build
 * layouts without calling MPI. Addresses are offsets from some origin, and negative ones wrap
 * around. */
#ifndef CUW_ENTRY_PRELOAD_MPI_LAYOUT_H
#define CUW_ENTRY_PRELOAD_MPI_LAYOUT_H

#include "ops/mpi/message.h"

/* A zeroed layout is empty. */
typedef struct {
    cuw_message_piece *pieces;
    size_t count, capacity;
    bool has_failed; /* Pieces are missing, because there were too many or they were unknown. */
} mpi_layout;

/* Where copies of a layout go: the first at `offset`, and each further one `stride` bytes on. */
typedef struct {
    uintptr_t offset;
    int64_t count, stride;
    bool is_placed; /* The offset is a displacement, which may lead into another array. */
} mpi_copies;

void hook_mpi_add_bytes(mpi_layout *into, uintptr_t start, size_t bytes);
void hook_mpi_add_copies(mpi_layout *into, const mpi_layout *from, mpi_copies copies);
/* Like hook_mpi_add_copies, but a wide stride between exactly two copies counts as a displacement,
 * which may lead into another array. A program can join any two arrays with one stride, whereas
 * three are evenly spaced only by chance. */
void hook_mpi_add_strided(mpi_layout *into, const mpi_layout *from, mpi_copies copies);
void hook_mpi_free_layout(mpi_layout *layout);

#endif
