/* An MPI of no known family, for one rank that sends to itself. A datatype is a number: 0 is an
 * int, and 1 is the list of ints that the program has last described. */
#include "mpi_double.h"

enum { MOST_INTS = 16 };
static long places[MOST_INTS];
static int place_count, message[MOST_INTS];

static int *element(const void *buffer, int type, int index) {
    return (int *)((long)buffer + (type ? places[index] : index * (long)sizeof(int)));
}

int MPI_Type_create_hindexed_block(int count, int length, const long *displacements, int old,
                                   int *type) {
    for (place_count = 0; place_count < count; place_count++)
        places[place_count] = displacements[place_count];
    *type = 1;
    return length != 1 || old != 0;
}

int MPI_Send(const void *buffer, int count, int type, int to, int tag, int communicator) {
    for (int i = 0; i < (type ? place_count : count); i++)
        message[i] = *element(buffer, type, i);
    return to || tag || communicator;
}

int MPI_Recv(void *buffer, int count, int type, int from, int tag, int communicator, void *status) {
    for (int i = 0; i < (type ? place_count : count); i++)
        *element(buffer, type, i) = message[i];
    return from || tag || communicator || status;
}
