/* The record of every allocation: a hash table on the base address, and an ordered index over the
 * same records. It makes no CUDA call. Callers get copies, and name a record by giving one back. */
#ifndef CUW_REGISTRY_BLOCKS_H
#define CUW_REGISTRY_BLOCKS_H

#include "base/block.h"

/* How many freed blocks stay known after their addresses have gone back to CUDA. */
enum { CUW_FREED_LIST_LENGTH = 4096 };

/* Sub-blocks lie inside other blocks, so they are indexed apart: at their address with this bit
 * set. A "key" below is an address in one of the two. */
#define CUW_IN_POOL ((uintptr_t)1 << 63)

static inline uintptr_t cuw_block_key(const cuw_block *block) {
    return block->start | (block->origin == CUW_ORIGIN_POOL ? CUW_IN_POOL : 0);
}

/* Records a live block and sets its serial. Whatever else claimed its addresses is forgotten.
 * Returns false, and changes nothing, if memory has run out. */
bool cuw_blocks_add(cuw_block *block);

/* The one way to change a state. If the record is still in the copy's state, it takes the new one
 * with the copy's freed_at and id, and the copy is brought up to date but for its charge. */
bool cuw_blocks_change(cuw_block *copy, cuw_block_state state);
/* Removes the record, if it is still in the copy's state. */
void cuw_blocks_forget(const cuw_block *copy);
/* Changes the flags of both. Returns whether the record's were different. */
bool cuw_blocks_set_flags(cuw_block *copy, unsigned set, unsigned clear);
/* Adds to the record's count of pending checks, and copies the sum. */
void cuw_blocks_add_pending(cuw_block *copy, int change);

/* Brings a copy up to date. False if its record has been removed. */
bool cuw_blocks_refresh(cuw_block *copy);
/* The block whose extent holds the key. */
bool cuw_blocks_holding(uintptr_t key, cuw_block *found);
/* The sub-block whose extent holds the address, or else the block. */
bool cuw_blocks_innermost(uintptr_t address, cuw_block *found);

/* Sees a record under the registry's lock, and so must not call the registry. */
typedef bool cuw_blocks_filter(const cuw_block *record, void *data);
/* The first block that shares a byte with the keys [from, to) and passes the filter, which may be
 * null. `found` may be null too: a filter that never passes visits them all. */
bool cuw_blocks_first(uintptr_t from, uintptr_t to, cuw_blocks_filter *filter, void *data,
                      cuw_block *found);
/* The last block that starts at or before the key. */
bool cuw_blocks_before(uintptr_t key, cuw_block *found);

/* Copies each block that shares a byte with the keys [from, to) in turn, with no lock held. */
#define CUW_EACH_BLOCK(block, from, to)                                                      \
    for (uintptr_t next_key_ = (from); cuw_blocks_first(next_key_, to, NULL, NULL, block) && \
                                       (next_key_ = cuw_block_key(block) + (block)->extent);)

/* The records of blocks that own their addresses, and all records of sub-blocks. */
size_t cuw_blocks_count(void);
size_t cuw_blocks_count_in_pools(void);
/* Grows with every change of a record. */
uint64_t cuw_blocks_version(void);
/* The serial of the newest block. */
uint64_t cuw_blocks_serial(void);
/* `space` is a cuw_space or CUW_ALL_SPACES. */
cuw_stats cuw_blocks_stats(int space);

#endif
