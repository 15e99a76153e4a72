/* How cells are laid out. Only the files that implement cells.h use this. */
#ifndef CUW_CHECKERS_RACE_PLANES_H
#define CUW_CHECKERS_RACE_PLANES_H

#include "checkers/race/cells.h"
#include <pthread.h>
#include <stdatomic.h>

enum { CHUNK = 512, LEAF = 1 << 16, FAN = 1 << 11, LEVELS = 3, WIDEST_SHIFT = 4 };

/* The address of a stamp for each cell of a chunk, plus the logarithm of a cell's bytes; or 0. */
typedef uintptr_t plane;

typedef struct {
    _Atomic plane planes[CUW_CELL_CLASSES][2];
    _Atomic uint8_t classes; /* a bit for each that has planes */
    atomic_bool is_locked;
} chunk;

typedef struct leaf {
    struct leaf *next;
    uintptr_t start;
    /* A bit for each byte that two blocks have read, in a chunk that none has written. One more
     * read changes nothing and needs no lock, so a table that all blocks read does not pass from
     * core to core. */
    _Atomic uint64_t settled[LEAF / 64];
    _Atomic uint16_t
        readers[LEAF / 64]; /* for each word of those, a site that has set bits directly */
    chunk chunks[LEAF / CHUNK];
} leaf;

struct cuw_cells {
    pthread_mutex_t lock; /* of the next three */
    struct slab *slabs;
    size_t room; /* in the first */
    leaf *leaves;
    char gap[128];      /* keeps those out of the cache lines that every access reads */
    void *_Atomic root; /* of global memory: levels of FAN pointers, and then leaves */
    size_t shared_count;
    chunk shared[];
};

/* Null if memory has run out. */
void *cuw_cells_add_node(cuw_cells *cells, void *_Atomic *link, bool is_leaf, uintptr_t address);
/* Gives a plane narrower cells, or its first. */
bool cuw_cells_refine(cuw_cells *cells, _Atomic plane *link, unsigned shift);

/* The deepest level has the leaves. Null if memory has run out. */
static inline void *node_of(cuw_cells *cells, uintptr_t address, uint64_t depth) {
    void *_Atomic *link = &cells->root;
    for (uint64_t span = (uint64_t)LEAF * FAN * FAN, level = 0;; span /= FAN, level++) {
        void *node = *link;
        if ((!node && !(node = cuw_cells_add_node(cells, link, level == LEVELS, address))) ||
            level == depth)
            return node;
        link = (void *_Atomic *)node + address / span % FAN;
    }
}

static unsigned shift_of(plane of) {
    return (unsigned)(of % 8);
}

static _Atomic cuw_stamp *stamps_of(plane of) {
    return (_Atomic cuw_stamp *)(of - of % 8);
}

#define READ(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define WRITE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

#endif
