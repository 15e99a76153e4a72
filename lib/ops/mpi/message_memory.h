/* Lets MPI use the simulator's device memory, as a GPU-aware MPI can use a GPU's.
 *
 * Host code cannot touch device addresses, and the bytes lie elsewhere. If all of a buffer is at
 * one distance from its bytes, MPI is given a pointer that is moved by that distance, and the
 * program's own use of the addresses still faults. No single pointer serves a buffer that joins
 * several arrays, or a window whose addresses other ranks know. Their pages are exposed instead:
 * they can be used at the device addresses for as long as MPI needs them. */
#ifndef CUW_OPS_MPI_MESSAGE_MEMORY_H
#define CUW_OPS_MPI_MESSAGE_MEMORY_H

#include "ops/mpi/message.h"

/* Sets `to_host` or `keeps_pointer`. Halts the run if the bytes do not exist, since MPI would
 * crash. With a GPU it does nothing. */
void cuw_message_open_memory(cuw_message_buffer *buffer);
/* Tells the simulator that MPI has written the buffer; or, unless `has_ended`, may from now on. */
void cuw_message_note_written(const cuw_message_buffer *buffer, bool has_ended);
void cuw_message_close_memory(cuw_message_buffer *buffer);
/* Exposes all live device blocks for good, and the device variable at the pointer if there is one.
 */
void cuw_message_expose_all(uintptr_t pointer);

#endif
