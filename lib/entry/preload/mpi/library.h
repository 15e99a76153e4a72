/* The ABI of the program's MPI library, and the queries that we make of it. We are not compiled
 * against any MPI, so every handle is passed as a machine word, whatever its type. */
#ifndef CUW_ENTRY_PRELOAD_MPI_LIBRARY_H
#define CUW_ENTRY_PRELOAD_MPI_LIBRARY_H

#include "base/base.h"

/* The constructors of datatypes, in the order of the MPI 5 ABI. */
typedef enum {
    COMBINER_NAMED,
    COMBINER_DUP,
    COMBINER_CONTIGUOUS,
    COMBINER_VECTOR,
    COMBINER_HVECTOR,
    COMBINER_INDEXED,
    COMBINER_HINDEXED,
    COMBINER_INDEXED_BLOCK,
    COMBINER_HINDEXED_BLOCK,
    COMBINER_STRUCT,
    COMBINER_SUBARRAY,
    COMBINER_DARRAY,
    COMBINER_F90_REAL,
    COMBINER_F90_COMPLEX,
    COMBINER_F90_INTEGER,
    COMBINER_RESIZED,
    COMBINER_VALUE_INDEX,
    COMBINER_UNKNOWN
} mpi_combiner;

/* The values that one binary interface gives to MPI's constants. */
typedef struct {
    size_t handle_bytes; /* It is 0 if the ABI is unknown, and nothing else is set then. */
    int proc_null, root, order_c, distribute_block, distribute_cyclic, default_block_length;
    int cart, graph, dist_graph;
    uintptr_t in_place, no_op, datatype_null, comm_null;
    int combiners[COMBINER_UNKNOWN];
} mpi_abi;

typedef struct {
    mpi_abi abi;
    int (*type_size)(uintptr_t type, int64_t *bytes);
    int (*type_extent)(uintptr_t type, intptr_t *start, intptr_t *bytes);
    int (*type_true_extent)(uintptr_t type, intptr_t *start, intptr_t *bytes);
    int (*type_envelope)(uintptr_t type, int *integers, int *addresses, int *types, int *combiner);
    int (*type_contents)(uintptr_t type, int integer_count, int address_count, int type_count,
                         int *integers, int64_t *addresses, void *types);
    int (*type_free)(void *type);
    int (*external_size)(const char *format, int count, uintptr_t type, intptr_t *bytes);
    int (*size)(uintptr_t communicator, int *size);
    int (*remote_size)(uintptr_t communicator, int *size);
    int (*rank)(uintptr_t communicator, int *rank);
    int (*is_inter)(uintptr_t communicator, int *flag);
    int (*topology)(uintptr_t communicator, int *kind);
    int (*cart_dimensions)(uintptr_t communicator, int *count);
    int (*cart_shift)(uintptr_t communicator, int dimension, int step, int *below, int *above);
    int (*graph_degree)(uintptr_t communicator, int rank, int *count);
    int (*dist_graph_degrees)(uintptr_t communicator, int *in, int *out, int *weighted);
    /* These two are null before MPI 4. Only they can decode a datatype with large counts. */
    int (*type_envelope_c)(uintptr_t type, int64_t *integers, int64_t *addresses, int64_t *counts,
                           int64_t *types, int *combiner);
    int (*type_contents_c)(uintptr_t type, int64_t integer_count, int64_t address_count,
                           int64_t count_count, int64_t type_count, int *integers,
                           int64_t *addresses, int64_t *counts, void *types);
} mpi_library;

/* Returns the definition that `caller` would have reached without ours, or null. */
void *hook_mpi_find(const char *symbol, void *caller);
/* Returns the program's MPI library, which the first call identifies. */
const mpi_library *hook_mpi_library(void *caller);

/* Returns the handle in an argument. If handles have 32 bits, the word's upper half is
 * undefined. */
static inline uintptr_t hook_mpi_handle(const mpi_library *library, uintptr_t word) {
    return library->abi.handle_bytes == sizeof(int) ? (unsigned)word : word;
}

/* Returns one element of an array of handles. */
static inline uintptr_t hook_mpi_handle_at(const mpi_library *library, uintptr_t array,
                                           size_t index) {
    return library->abi.handle_bytes == sizeof(int) ? ((const unsigned *)array)[index]
                                                    : ((const uintptr_t *)array)[index];
}

#endif
