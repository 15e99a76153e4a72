/* Finds the bytes of a datatype, by asking MPI how the program built it. */
#ifndef CUW_ENTRY_PRELOAD_MPI_DATATYPES_H
#define CUW_ENTRY_PRELOAD_MPI_DATATYPES_H

#include "entry/preload/mpi/layout.h"
#include "entry/preload/mpi/library.h"

/* An element's bytes lie in [start, start + span), and the next element lies `extent` further on.
 */
typedef struct {
    intptr_t start, span, extent;
} mpi_extents;

/* Asks MPI for a datatype's extents. Returns false if the datatype is not valid. */
bool hook_mpi_measure(const mpi_library *library, uintptr_t type, mpi_extents *extents);

/* Returns the bytes of one element. If the caller knows that they all lie in one block, adjacent
 * members need not be kept apart, which is quicker. */
mpi_layout hook_mpi_decode(const mpi_library *library, uintptr_t type, bool in_one_block);

#endif
