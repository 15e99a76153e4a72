/* What an address is: asks the registry first, and CUDA about what the registry does not hold.
 * Nothing here changes a record or reports. */
#ifndef CUW_CORE_ADDRESS_H
#define CUW_CORE_ADDRESS_H

#include "core/host_memory.h"
#include "device/device.h"
#include "registry/blocks.h"

typedef struct {
    cuw_state state;
    bool unanswered; /* CUDA could not be asked, or */
    bool outdated; /* the block's record is wrong: it was freed unseen, or its address is reused */
    /* Of foreign memory only the space, device, base and bytes are set, the last two if CUDA gives
     * them. With an unknown state it is the block that the address only just misses, if any. */
    cuw_block block;

    /* Set by cuw_address_survey_host, for an unknown state. */
    cuw_host_object object;
    bool probed, readable;
    size_t reach; /* if probed: how much of the range the host may use as intended */
} cuw_address_info;

enum {
    CUW_CONFIRM = 1,  /* spend a CUDA call on ruling out that a live block was freed unseen */
    CUW_ROOT_ONLY = 2 /* be blind to a pool's sub-blocks */
};

cuw_address_info cuw_address_find(uintptr_t address, unsigned how);

/* Replaces the block that holds an address with the next, if it is in the red zone between them
 * and nearer to that. */
void cuw_address_choose_nearer(cuw_block *holder, uintptr_t address);
/* The live block that starts where this one's padding ends. */
bool cuw_address_next_block(const cuw_block *block, cuw_block *next);

/* Adds what the host knows of a range in unknown memory. Probing costs a system call. */
void cuw_address_survey_host(cuw_address_info *info, const cuw_operand *operand, bool write,
                             bool probe);

/* Whether the block's memory is still the allocation that was recorded, as far as CUDA says. */
bool cuw_address_is_intact(const cuw_block *block);
/* The same, but CUDA is asked only if a free or a reset can have gone unseen. */
bool cuw_address_seems_intact(const cuw_block *block);

static inline cuw_space cuw_address_space(const cuw_address_info *info) {
    return info->state == CUW_STATE_UNKNOWN ? CUW_SPACE_PAGEABLE : (cuw_space)info->block.space;
}

/* The kind of memory that releases the block. */
static inline cuw_memory cuw_memory_of(const cuw_block *block) {
    return (cuw_memory){(cuw_space)block->space, block->origin == CUW_ORIGIN_ORDERED,
                        block->origin == CUW_ORIGIN_REGISTERED, block->cuda_flags, NULL};
}

#endif
