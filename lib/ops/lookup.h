/* Look-ups that bring the registry up to date with frees and resets that we did not see. */
#ifndef CUW_OPS_LOOKUP_H
#define CUW_OPS_LOOKUP_H

#include "core/address.h"
#include "core/call.h"

/* As cuw_address_find, but the answer is never outdated. */
CUW_SHARED cuw_address_info cuw_look_up(uintptr_t address, unsigned how);

/* Settles the live records under an allocation that CUDA has just made, which must be outdated. */
void cuw_lookup_make_room(uintptr_t start, size_t bytes);
/* Settles every live record whose memory is no longer there. */
void cuw_lookup_confirm_all(void);

/* Marks the ended context's live blocks lost. `call` is null if the end was not seen. */
void cuw_lookup_context_ended(cuw_call *call, uint32_t context);

#endif
