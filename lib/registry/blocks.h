/* The record of every allocation: a hash table on the base address, and an ordered index over the
 * same records. It makes no CUDA call. Callers hold CUW_LOCK_REGISTRY, and copy a block to use it
 * after unlocking.
 *
 *   start        base                  base + bytes      start + extent
 *     |  slack    |  the program's bytes    |    slack    |
 */
#ifndef CUW_REGISTRY_BLOCKS_H
#define CUW_REGISTRY_BLOCKS_H

#include "stack/depot.h"

/* How many freed blocks stay known after their addresses have gone back to CUDA. */
enum { CUW_FREED_LIST_LENGTH = 4096 };

typedef enum {
    CUW_BLOCK_LIVE,
    CUW_BLOCK_QUARANTINED, /* freed, and its address cannot have been handed out again */
    CUW_BLOCK_RELEASED     /* freed, and its address may be someone else's by now */
} cuw_block_state;

typedef struct {
    uintptr_t base, start;
    size_t bytes, extent;
    size_t row_bytes; /* of a pitched block, without the padding; else 0 */
    uint64_t serial;  /* counts allocations from 1 */
    uint64_t born;    /* the serial before any reallocation */
    uint64_t id;      /* the backend's, which no other allocation ever has */
    const char *label;
    const cuw_stack *allocated_at, *freed_at;
    uint32_t context, owner;
    uint32_t charge; /* its padding, as counted against the cap */
    int16_t device;
    uint8_t space; /* cuw_space */
    uint8_t state; /* cuw_block_state */
    uint8_t cuda_flags;
    uint8_t alignment_log2; /* as asked for, or 0 */
    uint8_t busy;           /* how many patrols in streams have yet to be collected */
    bool ordered : 1;       /* stream-ordered */
    bool registered : 1;    /* the program's own host memory */
    bool imported : 1;      /* another process's, opened by its IPC handle */
    bool mapped : 1;        /* pinned, and meant to be used as device memory too */
    bool kept : 1;          /* no leak */
    bool lost : 1;          /* taken by a device reset; freed_at is the reset */
    bool internal : 1;      /* our own */
    bool pooled : 1;        /* cut from another block by the program's pool */
    bool guarded : 1;       /* its slack is red zones */
    bool fenced : 1;        /* a mapping of its own */
    bool filled : 1;        /* began with the mark of unwritten memory */
    bool armed : 1;         /* ahead of its allocation */
    bool poisoned : 1;
    bool scanned : 1;       /* a large download of it has been searched for that mark */
    bool may_hold_mark : 1; /* in a dry run, since the last skipped kernel */
} cuw_block;

/* Sub-blocks lie inside other blocks, so they are indexed apart: at their address with this bit
 * set. The look-ups below take such keys. */
#define CUW_IN_POOL ((uintptr_t)1 << 63)

static inline uintptr_t cuw_block_key(const cuw_block *block) {
    return block->start | (block->pooled ? CUW_IN_POOL : 0);
}

/* Records a live block and sets its serial. Whatever else claimed its addresses is forgotten.
 * Returns null, and changes nothing, if memory has run out. */
cuw_block *cuw_blocks_add(const cuw_block *block);
void cuw_blocks_set_state(cuw_block *block, cuw_block_state state);
void cuw_blocks_remove(cuw_block *block);

/* Starts to load the record of a block with this base, ahead of its look-up. */
void cuw_blocks_prefetch(uintptr_t key);
/* The block whose extent holds the address, or null. */
cuw_block *cuw_blocks_holding(uintptr_t address);
/* The sub-block that holds the address, or else the block. */
cuw_block *cuw_blocks_innermost(uintptr_t address);
bool cuw_blocks_any_pooled(void);
/* The record that `copy` was taken from, or null if it has been removed. */
cuw_block *cuw_blocks_again(const cuw_block *copy);
/* The last block that starts at or before the address, and the first that starts after it. */
cuw_block *cuw_blocks_before(uintptr_t address);
cuw_block *cuw_blocks_after(uintptr_t address);
/* The first block whose extent shares a byte with the range, or null. */
cuw_block *cuw_blocks_overlapping(uintptr_t start, size_t bytes);
cuw_block *cuw_blocks_next(cuw_block *block);

/* In address order. The body may remove the block that it is given, but no other. */
#define CUW_EACH_BLOCK(block)                                     \
    for (cuw_block * (block) = cuw_blocks_after(0), *next_block_; \
         (block) && (next_block_ = cuw_blocks_next(block), true); (block) = next_block_)

/* Records of live and held blocks. */
size_t cuw_blocks_count(void);
/* Grows when a record is added or removed, or changes its state; and with each noted change, as of
 * `guarded` or `busy`. */
uint64_t cuw_blocks_version(void);
void cuw_blocks_note_change(void);
/* `block` is the record itself, and no copy. */
bool cuw_blocks_was_freed(const cuw_block *block, uint64_t by_version);
/* The serial of the newest block. */
uint64_t cuw_blocks_serial(void);
/* `space` is a cuw_space or CUW_ALL_SPACES. */
cuw_stats cuw_blocks_stats(int space);

#endif
