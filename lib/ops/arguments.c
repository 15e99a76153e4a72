#include "ops/arguments.h"
#include "base/locks.h"
#include "core/address.h"
#include <string.h>

/* Types are not known, so every aligned word that could be an address is taken for one. */
static bool may_be_pointer(uintptr_t word, bool direct) {
    return word >> 32 ? !(word >> 48) : direct && (!word || word >= 0x400000);
}

static void add_pointer(cuw_launch_record *record, cuw_block *blocks, uint64_t version,
                        uintptr_t address, int parameter, bool direct) {
    const cuw_block *block = address ? cuw_blocks_innermost(address) : NULL;
    bool known =
        block && !block->internal &&
        (block->state != CUW_BLOCK_RELEASED || block->pooled || (direct && !block->registered));
    /* Half of the room is kept for pointers into blocks. */
    if (record->pointer_count >= CUW_LAUNCH_POINTERS / (known ? 1 : 2))
        return;
    cuw_state state = !known                                 ? CUW_STATE_UNKNOWN
                      : cuw_blocks_was_freed(block, version) ? CUW_STATE_FREED
                                                             : CUW_STATE_LIVE;
    if (known)
        blocks[record->pointer_count] = *cuw_address_nearer(block, address);
    record->pointers[record->pointer_count++] = (cuw_pointer_argument){
        address, known ? block->serial : 0, (uint16_t)parameter, direct, (uint8_t)state};
}

static uintptr_t word_of(const cuw_launch *launch, int parameter, size_t offset) {
    uintptr_t word;
    memcpy(&word, (const char *)launch->values[parameter] + offset, sizeof word);
    return word;
}

uint64_t cuw_arguments_look_ahead(const cuw_launch *launch) {
    cuw_lock(CUW_LOCK_REGISTRY);
    for (int parameter = 0; parameter < launch->parameter_count; parameter++)
        if (launch->sizes[parameter] == sizeof(uintptr_t))
            cuw_blocks_prefetch(word_of(launch, parameter, 0));
    uint64_t version = cuw_blocks_version();
    cuw_unlock(CUW_LOCK_REGISTRY);
    return version;
}

void cuw_arguments_find(const cuw_launch *launch, uint64_t version, cuw_launch_record *record,
                        cuw_block blocks[CUW_LAUNCH_POINTERS]) {
    record->pointer_count = 0;
    cuw_lock(CUW_LOCK_REGISTRY);
    for (int parameter = 0; parameter < launch->parameter_count; parameter++) {
        size_t size = launch->sizes[parameter];
        for (size_t at = 0; size % sizeof(uintptr_t) == 0 && at < size; at += sizeof(uintptr_t)) {
            uintptr_t word = word_of(launch, parameter, at);
            if (may_be_pointer(word, size == sizeof word))
                add_pointer(record, blocks, version, word, parameter, size == sizeof word);
        }
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
}
