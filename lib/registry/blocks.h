/* The record of every allocation: a hash table on the base address, and an ordered index over the
 * same records. It makes no CUDA call. Callers get copies, and name a record by giving one back. */
#ifndef CUW_REGISTRY_BLOCKS_H
#define CUW_REGISTRY_BLOCKS_H

#include "base/block.h"

/* How many freed blocks stay known after their addresses have gone back to CUDA. */
enum { CUW_FREED_LIST_LENGTH = 4096 };

/* Sub-blocks lie inside other blocks, so each depth is indexed apart. A "key" below is an address
 * with a depth in its top bits. Those of sub-blocks start at CUW_IN_POOL. */
#define CUW_IN_POOL ((uintptr_t)1 << 61)
enum { CUW_DEEPEST_SUB_BLOCK = 6 };

static inline uintptr_t cuw_key_at(uintptr_t address, unsigned depth) {
    return cuw_min(address, CUW_IN_POOL - 1) + depth * CUW_IN_POOL;
}

static inline uintptr_t cuw_block_key(const cuw_block *block) {
    return cuw_key_at(block->start, block->depth);
}

/* Records a live block and sets its serial. Whatever else claimed its addresses is forgotten.
 * Returns false, and changes nothing, if memory has run out. */
bool cuw_blocks_add(cuw_block *block);

/* The one way to change a state. If the record is still in the copy's state, it takes the new one
 * with the copy's freed_at and id, and the copy is brought up to date but for its charge. */
bool cuw_blocks_change(cuw_block *copy, cuw_block_state state);
/* Names both. The label is a lasting one. */
void cuw_blocks_set_label(cuw_block *copy, const char *label);
/* Removes the record, if it is still in the copy's state. */
void cuw_blocks_forget(const cuw_block *copy);
/* Changes the flags of both. Returns whether the record's were different. */
CUW_SHARED bool cuw_blocks_set_flags(cuw_block *copy, unsigned set, unsigned clear);
/* Adds to the record's count of pending checks, and copies the sum. */
void cuw_blocks_add_pending(cuw_block *copy, int change);

/* Brings a copy up to date. False if its record has been removed. */
bool cuw_blocks_refresh(cuw_block *copy);
/* The block whose extent holds the key. */
CUW_SHARED bool cuw_blocks_holding(uintptr_t key, cuw_block *found);
/* The deepest block whose extent holds the address. */
CUW_SHARED bool cuw_blocks_innermost(uintptr_t address, cuw_block *found);
/* The block that a sub-block was cut from. Both may be the same copy. */
bool cuw_blocks_parent(const cuw_block *block, cuw_block *parent);

/* For addresses that are asked about again and again. Sets the serial of the live device block
 * that each lies within, or 0 if it lies in no record. False if any is another case. */
bool cuw_blocks_plain_serials(const uintptr_t *addresses, size_t count, uint64_t *serials);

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

/* The same for the sub-blocks at the addresses [from, to), from a depth on. */
#define CUW_EACH_SUB_BLOCK(block, from, to, first_depth)                            \
    for (unsigned depth_ = (first_depth); depth_ <= cuw_blocks_deepest(); depth_++) \
        CUW_EACH_BLOCK (block, cuw_key_at(from, depth_), cuw_key_at(to, depth_))

/* The greatest depth that any record has had. */
unsigned cuw_blocks_deepest(void);
/* The records of blocks that own their addresses, and all records of sub-blocks. */
size_t cuw_blocks_count(void);
size_t cuw_blocks_count_in_pools(void);
/* Grows with every change of a record. */
uint64_t cuw_blocks_version(void);
/* A block at these addresses has been added, removed, or given another state. */
typedef struct {
    uintptr_t from, to;
    uint8_t origin;
} cuw_block_change;

enum { CUW_REMEMBERED_CHANGES = 64 };

/* Returns how many changes there have been after the first `seen`, and updates that number. It
 * copies them too, unless they are more than it remembers. */
size_t cuw_blocks_changes(uint64_t *seen, cuw_block_change found[CUW_REMEMBERED_CHANGES]);
/* The serial of the newest block. */
uint64_t cuw_blocks_serial(void);
/* `space` is a cuw_space or CUW_ALL_SPACES. */
cuw_stats cuw_blocks_stats(int space);

#endif
