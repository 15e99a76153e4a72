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
    CUW_ORIGIN_PLAIN,      /* From cudaMalloc, cudaMallocHost and the like. */
    CUW_ORIGIN_ORDERED,    /* From the stream-ordered allocator. */
    CUW_ORIGIN_MAPPING,    /* From cuMemMap. Adjacent mappings count as one block. */
    CUW_ORIGIN_REGISTERED, /* The program's own host memory, registered with CUDA. */
    CUW_ORIGIN_IMPORTED,   /* Another process's block, opened by its IPC handle. */
    CUW_ORIGIN_POOL,       /* A sub-block that the program's pool cut from another block. */
    CUW_ORIGIN_INTERNAL    /* Allocated by cuwarden for its own use. */
} cuw_origin;

typedef enum { CUW_LAYOUT_BARE, CUW_LAYOUT_PADDED, CUW_LAYOUT_FENCED } cuw_layout;

typedef enum {
    CUW_BLOCK_LIVE,
    CUW_BLOCK_FREEING,     /* The program's free is under way. */
    CUW_BLOCK_QUARANTINED, /* Freed, but the quarantine still holds its addresses. */
    CUW_BLOCK_RELEASED,    /* Freed, and its addresses may have been reused. */
    CUW_BLOCK_LOST         /* Lost in a device reset, whose stack is in `freed_at`. */
} cuw_block_state;

enum {
    CUW_HAS_REDZONE = 1, /* The padding holds the guard word. */
    CUW_HAS_POISON = 2,  /* The block is freed, and its own bytes hold the guard word too. */
    CUW_HAS_FILL = 4,    /* The block may hold the word that marks unwritten memory. */
    CUW_IS_SCANNED = 8,  /* A large download from the block has been searched for that word. */
    CUW_IS_MAPPED = 16,  /* The block is pinned, and is meant to be used as device memory too. */
    CUW_IS_KEPT = 32,    /* The block is meant to live until exit, and is not a leak. */
    /* CUDA chose the block's layout, and its free must bypass the quarantine. */
    CUW_IS_ADOPTED = 64
};

typedef struct {
    uintptr_t base, start;
    size_t bytes, extent;
    size_t row_bytes; /* The width of a pitched block's rows, without padding; else 0. */
    uint64_t serial;  /* Numbers allocations from 1. It is 0 if we did not see the allocation. */
    uint64_t born;    /* The serial of the original allocation, which a reallocation keeps. */
    uint64_t root; /* For a sub-block, cuw_block_root of the block that it was cut from; else 0. */
    uint64_t id;   /* The backend's buffer id, which is never reused. */
    uint64_t freed_in; /* The registry's version when the block was freed. */
    uintptr_t pool;    /* CUDA's memory pool, for a stream-ordered block; else 0. */
    const char *label;
    const cuw_stack *allocated_at, *freed_at;
    uint32_t context, owner;
    uint32_t charge; /* The bytes of padding that count against the limit on padding. */
    /* The number of queued red zone checks whose results are not collected yet. */
    uint16_t pending;
    int16_t device;
    uint8_t space;  /* A cuw_space. */
    uint8_t origin; /* A cuw_origin. */
    uint8_t layout; /* A cuw_layout. */
    uint8_t state;  /* A cuw_block_state. */
    uint8_t flags;
    uint8_t cuda_flags;
    uint8_t alignment_log2; /* The log2 of the requested alignment, or 0. */
    uint8_t depth;          /* The number of blocks that enclose a sub-block; else 0. */
} cuw_block;

/* Whether the block still holds its addresses, so that no other allocation can have them. */
static inline bool cuw_block_owns_addresses(const cuw_block *block) {
    return block->state < CUW_BLOCK_RELEASED;
}

/* Returns an id that a block shares with all its sub-blocks, and with no other block. */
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
    const char *label; /* Empty if the blocks have different labels. */
    uint64_t bytes, blocks;
} cuw_holder;

#endif
