/* Finds out what an address points to. It asks the registry first, and then CUDA about addresses
 * that the registry does not hold. Nothing here changes a record or reports a finding. */
#ifndef CUW_CORE_ADDRESS_H
#define CUW_CORE_ADDRESS_H

#include "core/host_memory.h"
#include "device/device.h"
#include "registry/blocks.h"

typedef struct {
    cuw_state state;
    bool unanswered; /* The query to CUDA failed. */
    /* The block's record is out of date: it was freed unseen, or its address has been reused. */
    bool outdated;
    /* For foreign memory, only the space, the device and, if CUDA gives them, the base and the size
     * are set. If the state is unknown, this is the block that the address narrowly misses, if
     * any. */
    cuw_block block;

    /* cuw_address_survey_host sets the remaining members, if the state is unknown. */
    cuw_host_object object;
    bool probed, readable;
    size_t reach; /* If probed, how many bytes of the range the host may access as intended. */
} cuw_address_info;

enum {
    CUW_CONFIRM = 1,  /* Ask CUDA to confirm that a live block has not been freed unseen. */
    CUW_ROOT_ONLY = 2 /* Ignore the sub-blocks of pools. */
};

cuw_address_info cuw_address_find(uintptr_t address, unsigned how);

/* If the address is in the red zone after `holder`, and is nearer to the next block, replaces
 * `holder` with that block. */
void cuw_address_choose_nearer(cuw_block *holder, uintptr_t address);
/* Finds the block that starts where this block's padding ends. Internal blocks are ignored. */
bool cuw_address_next_block(const cuw_block *block, cuw_block *next);

/* For an address whose state is unknown, adds what the host knows about the range. `probe` asks for
 * a test that the range is mapped, which costs a system call. */
void cuw_address_survey_host(cuw_address_info *info, const cuw_operand *operand, bool write,
                             bool probe);

/* Whether the block's memory is still the allocation that was recorded, according to CUDA. */
bool cuw_address_is_intact(const cuw_block *block);
/* Like cuw_address_is_intact, but asks CUDA only if a free or a reset could have gone unseen. */
bool cuw_address_seems_intact(const cuw_block *block);

static inline cuw_space cuw_address_space(const cuw_address_info *info) {
    return info->state == CUW_STATE_UNKNOWN ? CUW_SPACE_PAGEABLE : (cuw_space)info->block.space;
}

/* Returns the description of the block's memory that the backend needs to release it. */
static inline cuw_memory cuw_memory_of(const cuw_block *block) {
    return (cuw_memory){(cuw_space)block->space, block->origin == CUW_ORIGIN_ORDERED,
                        block->origin == CUW_ORIGIN_REGISTERED, block->cuda_flags, NULL};
}

#endif
