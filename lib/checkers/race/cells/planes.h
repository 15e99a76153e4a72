/* The layout of the shadow memory. Only the files that implement cells.h include this header.
 *
 * Memory is divided into chunks of 512 bytes. A chunk starts out with a short list of records, each
 * of which describes one row of a warp's access (see records.c). When that list cannot tell whether
 * an access races, the chunk is expanded into planes. A plane is an array with one stamp for each
 * cell of the chunk, and each class of access has up to two planes. The chunks of global memory lie
 * in the leaves of a radix tree, and those of shared memory in a flat array. */
#ifndef CUW_CHECKERS_RACE_CELLS_PLANES_H
#define CUW_CHECKERS_RACE_CELLS_PLANES_H

#include "base/assert.h"
#include "checkers/race/cells/cells.h"
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { CHUNK = 512, LEAF = 1 << 16, FAN = 1 << 11, LEVELS = 3, WIDEST_SHIFT = 4 };
enum { WORDS_IN_CHUNK = CHUNK / CUW_EXTENT_WORD, CHUNKS_IN_LEAF = LEAF / CHUNK };

#define READ(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define WRITE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

/* A row: a weak access by consecutive lanes of a warp, to elements `stride` bytes apart. */
typedef struct {
    cuw_stamp stamp;   /* The stamp of the first lane. */
    uint32_t outdated; /* A bit for each lane whose stored value has since been changed. */
    uint16_t from, to; /* The offsets in the chunk that enclose all the elements. */
    /* How long before the stamp's time the latest barriers of the block and of the warp were. */
    uint16_t block_barrier_age, warp_barrier_age;
    uint8_t stride, count, bytes, class;
} record;

/* A tagged pointer: the address of the stamps, plus log2 of the cell size in bytes. 0 is no
 * plane. */
typedef uintptr_t plane;

typedef struct {
    record *records;
    /* In shared memory, identifies the block barrier that the accesses follow. */
    cuw_stamp interval;
    uint8_t record_count, record_capacity;
    _Atomic uint8_t classes; /* A bit for each class that has records or planes. */
    atomic_bool is_locked, is_expanded;
    _Atomic plane planes[CUW_CELL_CLASSES][2];
} chunk;

typedef struct leaf {
    struct leaf *next;
    uintptr_t start;
    /* A bit for each chunk that needs clearing. */
    _Atomic uint64_t used_chunks[CHUNKS_IN_LEAF / 64];
    /* False while `readers` or `whole_readers`, respectively, is all zeroes. */
    atomic_bool has_readers, has_whole_readers;
    /* For each chunk that the launch cannot write, a site that has read the whole chunk, or 0. */
    _Atomic uint16_t whole_readers[CHUNKS_IN_LEAF];
    /* A byte is settled if two blocks have read it, and nothing has written its chunk. A further
     * read changes nothing and needs no lock, so the shadow of a table that all blocks read does
     * not bounce between cores. Reads of memory that the launch cannot write set these bits
     * directly. */
    _Atomic uint64_t settled[LEAF / 64];
    /* For each word of `settled`, a site that has set bits in it directly, or 0. */
    _Atomic uint16_t readers[LEAF / 64];
    chunk chunks[CHUNKS_IN_LEAF];
} leaf;

struct cuw_cells {
    struct cuw_cells *next; /* The link in `spare_cells`. */
    pthread_mutex_t lock;   /* Protects the next four members. */
    struct slab *slabs;
    size_t room; /* The unused bytes of the first slab. */
    leaf *leaves, *spare_leaves;
    char gap[128]; /* Keeps the members above out of the cache lines that every access reads. */
    /* The radix tree of global memory: LEVELS levels of FAN pointers, then leaves. */
    void *_Atomic root;
    unsigned block_shift;
    size_t shared_count;
    chunk shared[];
};

/* The next three return null or false if memory has run out. */
void *cuw_cells_add_node(cuw_cells *cells, void *_Atomic *link, bool is_leaf, uintptr_t address);
/* Returns uninitialised storage that lasts until the cells are destroyed. */
void *cuw_cells_allocate(cuw_cells *cells, cuw_cells_room *room, size_t bytes);
/* Creates the plane at *link, or replaces it by a copy with narrower cells of 2^shift bytes. */
bool cuw_cells_refine(cuw_cells *cells, cuw_cells_room *room, _Atomic plane *link, unsigned shift);

/* Returns the tree node for the address at that depth, and creates it if needed. The leaves are at
 * depth LEVELS. Returns null if memory has run out. */
static inline void *node_of(cuw_cells *cells, uintptr_t address, uint64_t depth) {
    void *_Atomic *link = &cells->root;
#pragma GCC unroll 4
    for (uint64_t span = (uint64_t)LEAF * FAN * FAN, level = 0; level <= LEVELS;
         span /= FAN, level++) {
        void *node = *link;
        if ((!node && !(node = cuw_cells_add_node(cells, link, level == LEVELS, address))) ||
            level == depth)
            return node;
        link = (void *_Atomic *)node + address / span % FAN;
    }
    return NULL;
}

static inline bool is_used(const leaf *in, size_t offset) {
    return READ(in->used_chunks[offset / CHUNK / 64]) >> offset / CHUNK % 64 & 1;
}

static inline void use_chunk(leaf *in, size_t offset) {
    if (!is_used(in, offset))
        in->used_chunks[offset / CHUNK / 64] |= (uint64_t)1 << offset / CHUNK % 64;
}

static inline unsigned shift_of(plane of) {
    return (unsigned)(of % 8);
}

static inline _Atomic cuw_stamp *stamps_of(plane of) {
    return (_Atomic cuw_stamp *)(of - of % 8);
}

/* The state of one call of a function of cells.h. It holds the lock of at most one chunk. */
typedef struct {
    cuw_cells *cells;
    cuw_touch *touch;
    cuw_cells_room *room;
    cuw_warp_order order;
    /* `rivals` has a bit for each class that the access is compared with. */
    unsigned class, rivals;
    uintptr_t base; /* Added to a lane's address, this gives the offset in the memory space. */
    bool needs_locks;
    leaf *leaf;
    chunk *locked;
    bool settles; /* The access is a weak read of global memory, and so may settle bytes. */
    /* Look for the accesses that happen before this one, not the unordered ones. */
    bool wants_ordered;
} visit;

static inline void unlock(visit *in) {
    if (in->locked)
        atomic_store_explicit(&in->locked->is_locked, false, memory_order_release);
    in->locked = NULL;
}

static inline void lock(visit *in, chunk *wanted) {
    if (in->locked == wanted || !in->needs_locks)
        return;
    unlock(in);
    while (atomic_exchange_explicit(&wanted->is_locked, true, memory_order_acquire))
        sched_yield();
    in->locked = wanted;
}

/* Returns the address's chunk, or null if memory has run out. In shared memory, accesses before a
 * whole-block barrier can no longer race, so a chunk drops its records after each such barrier. */
CUW_INLINE chunk *chunk_of(visit *in, uintptr_t at) {
    if (!in->cells->shared_count) {
        if (!in->leaf || at - in->leaf->start >= LEAF)
            in->leaf = node_of(in->cells, at, LEVELS);
        return in->leaf ? &in->leaf->chunks[at % LEAF / CHUNK] : NULL;
    }
    chunk *own = at / CHUNK < in->cells->shared_count ? &in->cells->shared[at / CHUNK] : NULL;
    if (own && own->interval != in->order.count) {
        own->interval = in->order.count;
        own->record_count = 0;
        WRITE(own->is_expanded, false);
    }
    return own;
}

static inline void add_class(const visit *in, chunk *own, unsigned class) {
    WRITE(own->classes, (uint8_t)(READ(own->classes) | 1U << class));
    if (in->leaf)
        use_chunk(in->leaf, (size_t)(own - in->leaf->chunks) * CHUNK);
}

/* Carries out these lanes' part of a store. */
static inline void store(const cuw_warp_access *access, uint32_t lanes) {
    CUW_EACH_LANE (lane, lanes) {
        void *host = (void *)(access->hosts[lane] + access->offset);
        if (access->bytes == 8)
            *(uint64_t *)host = access->values->wide[lane];
        else if (access->bytes == 4)
            *(uint32_t *)host = access->values->narrow[lane];
        else
            memcpy(host, &access->values->narrow[lane], access->bytes);
    }
}

/* Keeps an aligned weak access of a warp without vector clocks as records, where the existing
 * records show that it does not race. Returns the lanes that are left for the planes. It is defined
 * in records.c. */
uint32_t cuw_records_add(visit *in, uint32_t lanes);

#endif
