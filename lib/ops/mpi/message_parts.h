/* Finds the block that each piece of an MPI buffer belongs to, and checks it against that block. */
#ifndef CUW_OPS_MPI_MESSAGE_PARTS_H
#define CUW_OPS_MPI_MESSAGE_PARTS_H

#include "ops/mpi/message.h"

/* Sets the buffer's parts, and reports those that exceed their blocks or lie in freed blocks. Sorts
 * the pieces and merges adjacent ones. Returns false if memory has run out. */
bool cuw_message_check_parts(cuw_call *call, const char *name, cuw_message_buffer *buffer);

#endif
