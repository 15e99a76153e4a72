/* One allocation, as plain data.
 *
 *   start        base                  base + bytes      start + extent
 *     |  padding  |  the program's bytes    |   padding   |
 */
#ifndef CUW_BASE_BLOCK_H
#define CUW_BASE_BLOCK_H

#include "base/base.h"

typedef struct cuw_stack cuw_stack;

typedef enum {
    CUW_ORIGIN_PLAIN,      /* cudaMalloc, cudaMallocHost and the like */
    CUW_ORIGIN_ORDERED,    /* stream-ordered */
    CUW_ORIGIN_MAPPING,    /* cuMemMap's, which counts as one with those that it touches */
    CUW_ORIGIN_REGISTERED, /* the program's own host memory */
    CUW_ORIGIN_IMPORTED,   /* another process's, opened by its IPC handle */
    CUW_ORIGIN_POOL,       /* cut from another block by the program's pool */
    CUW_ORIGIN_INTERNAL    /* our own */
} cuw_origin;

typedef enum { CUW_LAYOUT_BARE, CUW_LAYOUT_PADDED, CUW_LAYOUT_FENCED } cuw_layout;

typedef enum {
    CUW_BLOCK_LIVE,
    CUW_BLOCK_FREEING,     /* the program's free is under way */
    CUW_BLOCK_QUARANTINED, /* freed, and we still hold its addresses */
    CUW_BLOCK_RELEASED,    /* freed, and its addresses may be someone else's by now */
    CUW_BLOCK_LOST         /* the same, but taken by a device reset; freed_at is the reset */
} cuw_block_state;

enum {
    CUW_HAS_REDZONE = 1, /* its padding holds the guard word */
    CUW_HAS_POISON = 2,  /* so do its own bytes */
    CUW_HAS_FILL = 4,    /* it may hold the word that marks unwritten memory */
    CUW_IS_SCANNED = 8,  /* a large download of it has been searched for that word */
    CUW_IS_MAPPED = 16,  /* pinned, and meant to be used as device memory too */
    CUW_IS_KEPT = 32,    /* no leak */
    CUW_IS_ADOPTED = 64  /* CUDA has laid it out, and its free must reach CUDA at once */
};

typedef struct {
    uintptr_t base, start;
    size_t bytes, extent;
    size_t row_bytes;  /* of a pitched block, without the padding; else 0 */
    uint64_t serial;   /* counts allocations from 1; 0 for memory that we did not see allocated */
    uint64_t born;     /* the serial before any reallocation */
    uint64_t root;     /* of a sub-block: cuw_block_root of the block that it was cut from */
    uint64_t id;       /* the backend's, which it never gives to another allocation */
    uint64_t freed_in; /* the registry's version at its free */
    uintptr_t pool;    /* CUDA's, of a stream-ordered block; else 0 */
    const char *label;
    const cuw_stack *allocated_at, *freed_at;
    uint32_t context, owner;
    uint32_t charge;  /* its padding, as counted against the cap */
    uint16_t pending; /* red zone checks in streams that have yet to be collected */
    int16_t device;
    uint8_t space;  /* cuw_space */
    uint8_t origin; /* cuw_origin */
    uint8_t layout; /* cuw_layout */
    uint8_t state;  /* cuw_block_state */
    uint8_t flags;
    uint8_t cuda_flags;
    uint8_t alignment_log2; /* as asked for, or 0 */
    uint8_t depth;          /* how many blocks lie around a sub-block; else 0 */
} cuw_block;

/* Whether the block's addresses cannot have been handed out again. */
static inline bool cuw_block_owns_addresses(const cuw_block *block) {
    return block->state < CUW_BLOCK_RELEASED;
}

/* A number that a block shares with all its sub-blocks, and with nothing else. */
static inline uint64_t cuw_block_root(const cuw_block *block) {
    return block->root ? block->root : block->serial ? block->serial : ~block->base;
}

static inline bool cuw_block_is_valid(const cuw_block *block) {
    return block->label && block->base >= block->start &&
           block->base - block->start + block->bytes <= block->extent &&
           (block->layout != CUW_LAYOUT_BARE || !(block->flags & CUW_HAS_REDZONE)) &&
           (block->layout != CUW_LAYOUT_FENCED || block->space == CUW_SPACE_DEVICE) &&
           (block->state == CUW_BLOCK_LIVE ? !block->freed_at && !(block->flags & CUW_HAS_POISON)
                                           : !block->charge) &&
           (block->origin == CUW_ORIGIN_POOL) == (block->root != 0) &&
           !block->root == !block->depth;
}

/* The live device memory of one call site. */
typedef struct {
    const cuw_stack *stack;
    const char *label; /* empty if its blocks have several */
    uint64_t bytes, blocks;
} cuw_holder;

#endif
