/* The registry, which holds a record of every allocation. It makes no CUDA calls. Callers get
 * copies of records, and identify a record by passing such a copy back. */
#ifndef CUW_REGISTRY_BLOCKS_H
#define CUW_REGISTRY_BLOCKS_H

#include "base/block.h"

/* How many freed blocks keep their records after their addresses have been returned to CUDA. */
enum { CUW_FREED_LIST_LENGTH = 4096 };

/* A sub-block, which the program's own pool cuts from another block, overlaps its parent. So each
 * nesting depth is indexed separately. A "key" is an address with the depth in its top bits, and
 * the keys of sub-blocks start at CUW_IN_POOL. */
#define CUW_IN_POOL ((uintptr_t)1 << 61)
enum { CUW_DEEPEST_SUB_BLOCK = 6 };

static inline uintptr_t cuw_key_at(uintptr_t address, unsigned depth) {
    return cuw_min(address, CUW_IN_POOL - 1) + depth * CUW_IN_POOL;
}

static inline uintptr_t cuw_block_key(const cuw_block *block) {
    return cuw_key_at(block->start, block->depth);
}

/* Records a live block and sets its serial. Removes any records of the same depth that overlap it.
 * Returns false, and changes nothing, if memory has run out. */
bool cuw_blocks_add(cuw_block *block);

/* This is the only way to change a block's state. If the record is still in the copy's state, it
 * gets the new state and the copy's `freed_at` and `id`, and the function returns true. The copy is
 * then updated from the record, except that its `charge` has the value from before the change. */
bool cuw_blocks_change(cuw_block *copy, cuw_block_state state);
/* Sets the label of both the record and the copy. The label must stay valid until exit. */
void cuw_blocks_set_label(cuw_block *copy, const char *label);
/* Removes the record, if it is still in the copy's state. */
void cuw_blocks_forget(const cuw_block *copy);
/* Changes the flags of both the record and the copy. Returns whether the record's flags changed. */
CUW_SHARED bool cuw_blocks_set_flags(cuw_block *copy, unsigned set, unsigned clear);
/* Adds to the record's count of pending red zone checks, and stores the new count in the copy. */
void cuw_blocks_add_pending(cuw_block *copy, int change);

/* Updates a copy from its record. Returns false if the record has been removed. */
bool cuw_blocks_refresh(cuw_block *copy);
/* Finds the block whose extent, which includes its padding, contains the key. */
CUW_SHARED bool cuw_blocks_containing(uintptr_t key, cuw_block *found);
/* Finds the most deeply nested block whose extent contains the address. */
CUW_SHARED bool cuw_blocks_innermost(uintptr_t address, cuw_block *found);
/* Finds the block that a sub-block was cut from. `block` and `parent` may point to the same
 * copy. */
bool cuw_blocks_parent(const cuw_block *block, cuw_block *parent);

/* A cached look-up, for addresses that are queried repeatedly. Sets each serial to that of the live
 * device block that contains the address, or to 0 if no record contains it. Returns false if the
 * caller needs a full look-up instead: an address lies in padding or in any other kind of block, or
 * sub-blocks exist. */
bool cuw_blocks_plain_serials(const uintptr_t *addresses, size_t count, uint64_t *serials);

/* A filter runs under the registry's lock, and so must not call the registry. */
typedef bool cuw_blocks_filter(const cuw_block *record, void *data);
/* Finds the first block that overlaps the keys [from, to) and passes the filter. `filter` and
 * `found` may be null. To visit all such blocks, pass a filter that always returns false. */
bool cuw_blocks_first(uintptr_t from, uintptr_t to, cuw_blocks_filter *filter, void *data,
                      cuw_block *found);
/* Finds the last block that starts at or before the key. */
bool cuw_blocks_before(uintptr_t key, cuw_block *found);

/* Loops over copies of the blocks that overlap the keys [from, to). The body runs with the registry
 * unlocked. */
#define CUW_EACH_BLOCK(block, from, to)                                                      \
    for (uintptr_t next_key_ = (from); cuw_blocks_first(next_key_, to, NULL, NULL, block) && \
                                       (next_key_ = cuw_block_key(block) + (block)->extent);)

/* Like CUW_EACH_BLOCK, for the sub-blocks at the addresses [from, to) whose depth is at least
 * `first_depth`. */
#define CUW_EACH_SUB_BLOCK(block, from, to, first_depth)                            \
    for (unsigned depth_ = (first_depth); depth_ <= cuw_blocks_deepest(); depth_++) \
        CUW_EACH_BLOCK (block, cuw_key_at(from, depth_), cuw_key_at(to, depth_))

/* Returns the greatest depth that any record has had. */
unsigned cuw_blocks_deepest(void);
/* Returns the number of blocks that still own their addresses (see cuw_block_owns_addresses). */
size_t cuw_blocks_count(void);
/* Returns the number of records of sub-blocks, in any state. */
size_t cuw_blocks_count_in_pools(void);
/* Returns a counter that increases when a record is added or removed, or when its state, flags or
 * pending count change. */
uint64_t cuw_blocks_version(void);
/* An entry of the change log: a block at these addresses was added or removed, or changed state. */
typedef struct {
    uintptr_t from, to;
    uint8_t origin;
} cuw_block_change;

enum { CUW_REMEMBERED_CHANGES = 64 };

/* Returns the number of changes since the caller's last call, which `*seen` keeps track of. Copies
 * those changes to `found`, unless there are more than CUW_REMEMBERED_CHANGES. */
size_t cuw_blocks_changes(uint64_t *seen, cuw_block_change found[CUW_REMEMBERED_CHANGES]);
/* Returns the serial of the newest block. */
uint64_t cuw_blocks_serial(void);
/* `space` is a cuw_space or CUW_ALL_SPACES. */
cuw_stats cuw_blocks_stats(int space);

#endif
