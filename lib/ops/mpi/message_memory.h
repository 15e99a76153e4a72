/* Lets MPI use the simulator's device memory, as a GPU-aware MPI can use a GPU's.
 *
 * The simulator's device addresses are inaccessible to host code, and their contents are stored at
 * other addresses. If a whole buffer has one offset to its storage, MPI is given the pointer plus
 * that offset, and the program's own use of the device addresses still faults. That does not work
 * for a buffer that joins several arrays, or for a window whose addresses other ranks know. Those
 * buffers are "exposed" instead: their storage is also mapped at the device addresses for as long
 * as MPI needs it. */
#ifndef CUW_OPS_MPI_MESSAGE_MEMORY_H
#define CUW_OPS_MPI_MESSAGE_MEMORY_H

#include "ops/mpi/message.h"

/* Sets the buffer's `to_host` or `keeps_pointer`. Halts the run if the memory does not exist,
 * because MPI would crash. Does nothing on a GPU. */
void cuw_message_open_memory(cuw_message_buffer *buffer);
/* Tells the simulator that MPI has written the buffer. Unless `has_ended`, MPI may also write it at
 * any later time. */
void cuw_message_note_written(const cuw_message_buffer *buffer, bool has_ended);
void cuw_message_close_memory(cuw_message_buffer *buffer);
/* Exposes all live device blocks for the rest of the run, and also the device variable at `pointer`
 * if there is one. */
void cuw_message_expose_all(uintptr_t pointer);

#endif
