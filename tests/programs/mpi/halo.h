/* What the scenarios of the MPI program share. It runs as two ranks. */
#ifndef TESTS_PROGRAMS_MPI_HALO_H
#define TESTS_PROGRAMS_MPI_HALO_H

#include "../runtime.h"
#include <mpi.h>
#include <string>

extern int rank, peer;
const int EDGE = 64;
#define WORLD MPI_COMM_WORLD

/* Sets one element in a kernel, and waits for it. */
void store(int *element, int value);
/* Reads one in a kernel that branches on it, and so reports it if it counts as never written. */
int load(const int *element);

/* A device array that nothing has written. */
struct Unwritten {
    int *at;
    explicit Unwritten(size_t count) { MUST(cudaMalloc(&at, count * sizeof *at)); }
    ~Unwritten() { cudaFree(at); }
    operator int *() const { return at; }
};

static inline int fetch(const int *element) {
    int value;
    MUST(cudaMemcpy(&value, element, sizeof value, TO_HOST));
    return value;
}

static inline MPI_Aint address_of(const void *pointer) {
    MPI_Aint address;
    MPI_Get_address(pointer, &address);
    return address;
}

static inline MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

#endif
