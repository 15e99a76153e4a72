/* What an address is: asks the registry first, and CUDA about what the registry does not hold. */
#ifndef CUW_CORE_ADDRESS_H
#define CUW_CORE_ADDRESS_H

#include "core/host_memory.h"
#include "device/device.h"
#include "registry/blocks.h"

typedef struct {
    cuw_state state;
    bool unanswered; /* CUDA could not be asked */
    /* Of foreign memory only the space, device, base and bytes are set, the last two if CUDA gives
     * them. With an unknown state it is the block that the address only just misses, if any. */
    cuw_block block;

    /* Set by cuw_address_survey_host, for an unknown state. */
    cuw_host_object object;
    bool probed, readable;
    size_t reach; /* if probed: how much of the range the host may use as intended */
} cuw_address_info;

/* A live record is wrong if the program has freed the block with plain CUDA. `confirm` spends a
 * CUDA call on ruling that out. */
CUW_SHARED cuw_address_info cuw_address_find(uintptr_t address, bool confirm);

/* The same, but blind to a pool's sub-blocks. */
cuw_address_info cuw_address_find_root(uintptr_t address, bool confirm);

/* An address in the red zone between two blocks belongs to the nearer. Needs CUW_LOCK_REGISTRY. */
const cuw_block *cuw_address_nearer(const cuw_block *holder, uintptr_t address);

/* Adds what the host knows of a range in unknown memory. Probing costs a system call. */
void cuw_address_survey_host(cuw_address_info *place, const cuw_operand *end, bool write,
                             bool probe);

/* Whether the block's memory is still the allocation that was recorded, as far as CUDA says. */
bool cuw_address_is_intact(const cuw_block *block);
/* The same, but CUDA is asked only if a free or a reset can have gone unseen. */
bool cuw_address_seems_intact(const cuw_block *block);
/* Settles the live records under an allocation that CUDA has just made, which must be outdated. */
void cuw_address_make_room(uintptr_t start, size_t bytes);
/* Drops every live record whose memory is no longer there. */
void cuw_address_confirm_all(void);

static inline cuw_space cuw_address_space(const cuw_address_info *place) {
    return place->state == CUW_STATE_UNKNOWN ? CUW_SPACE_PAGEABLE : (cuw_space)place->block.space;
}

/* The kind of memory that releases the block. */
static inline cuw_memory cuw_memory_of(const cuw_block *block) {
    return (cuw_memory){(cuw_space)block->space, block->ordered, block->registered,
                        block->cuda_flags, NULL};
}

#endif
