/* All that the MPI of mpi_double.c has. */
#ifndef TESTS_PROGRAMS_MPI_MPI_DOUBLE_H
#define TESTS_PROGRAMS_MPI_MPI_DOUBLE_H

int MPI_Type_create_hindexed_block(int count, int length, const long *displacements, int old,
                                   int *type);
int MPI_Send(const void *buffer, int count, int type, int to, int tag, int communicator);
int MPI_Recv(void *buffer, int count, int type, int from, int tag, int communicator, void *status);

#endif
