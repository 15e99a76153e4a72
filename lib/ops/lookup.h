/* Address look-ups that also update the registry for frees and resets that were not intercepted. */
#ifndef CUW_OPS_LOOKUP_H
#define CUW_OPS_LOOKUP_H

#include "core/address.h"
#include "core/call.h"

/* Like cuw_address_find, but retires outdated records and looks again. */
CUW_SHARED cuw_address_info cuw_look_up(uintptr_t address, unsigned how);

/* Retires the live records that overlap a new allocation. They must be outdated, because CUDA has
 * just handed out their addresses. */
void cuw_lookup_retire_overlapping(uintptr_t start, size_t bytes);
/* Retires every live record whose memory no longer exists. */
void cuw_lookup_confirm_all(void);

/* Marks the live blocks of an ended context as lost. `call` is null if the call that ended the
 * context was not intercepted. */
void cuw_lookup_context_ended(cuw_call *call, uint32_t context);

#endif
