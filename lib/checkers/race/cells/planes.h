/* How cells are laid out. Only the files that implement cells.h use this.
 *
 * Memory is divided into chunks of 512 bytes. A chunk begins with a short list of records, each of
 * which describes one row of a warp's access (see records.c). When that list can no longer tell
 * whether an access races, the chunk is expanded into planes, which have a stamp for each cell.
 * The chunks of global memory lie in the leaves of a radix tree. */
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

/* Consecutive lanes of a warp have made a weak access to elements that lie `stride` bytes apart. */
typedef struct {
    cuw_stamp stamp;   /* of the first lane */
    uint32_t outdated; /* It has a bit for each lane whose stored value has since been replaced. */
    uint16_t from, to; /* They are offsets in the chunk, and enclose all the elements. */
    /* The latest barriers of the block and of the warp lay this far before the stamp's time. */
    uint16_t block_barrier_age, warp_barrier_age;
    uint8_t stride, count, bytes, class;
} record;

/* The address of a stamp for each cell of a chunk, plus the logarithm of a cell's bytes; or 0. */
typedef uintptr_t plane;

typedef struct {
    record *records;
    cuw_stamp interval; /* In shared memory, this is the barrier that its accesses follow. */
    uint8_t record_count, record_capacity;
    _Atomic uint8_t classes; /* a bit for each that has records or planes */
    atomic_bool is_locked, is_expanded;
    _Atomic plane planes[CUW_CELL_CLASSES][2];
} chunk;

typedef struct leaf {
    struct leaf *next;
    uintptr_t start;
    _Atomic uint64_t used_chunks[CHUNKS_IN_LEAF / 64]; /* a bit for each that is not all zeroes */
    atomic_bool has_readers, has_whole_readers;        /* Otherwise those arrays are all zeroes. */
    /* For each chunk that the launch cannot write, a site that has read all of it, or 0. */
    _Atomic uint16_t whole_readers[CHUNKS_IN_LEAF];
    /* A bit for each byte that two blocks have read, in a chunk that none has written. One more
     * read changes nothing and needs no lock, so a table that all blocks read does not pass from
     * core to core. A read of memory that the launch cannot write sets these bits directly. */
    _Atomic uint64_t settled[LEAF / 64];
    _Atomic uint16_t readers[LEAF / 64]; /* For each word of those, a site that has done so. */
    chunk chunks[CHUNKS_IN_LEAF];
} leaf;

struct cuw_cells {
    struct cuw_cells *next; /* among the spare ones */
    pthread_mutex_t lock;   /* of the next four */
    struct slab *slabs;
    size_t room; /* in the first */
    leaf *leaves, *spare_leaves;
    char gap[128];      /* keeps those out of the cache lines that every access reads */
    void *_Atomic root; /* of global memory: levels of FAN pointers, and then leaves */
    unsigned block_shift;
    size_t shared_count;
    chunk shared[];
};

/* The next three return null or false if memory has run out. */
void *cuw_cells_add_node(cuw_cells *cells, void *_Atomic *link, bool is_leaf, uintptr_t address);
/* The bytes are not cleared, and last until the cells are destroyed. */
void *cuw_cells_allocate(cuw_cells *cells, cuw_cells_room *room, size_t bytes);
/* Gives a plane narrower cells, or its first. */
bool cuw_cells_refine(cuw_cells *cells, cuw_cells_room *room, _Atomic plane *link, unsigned shift);

/* The deepest level has the leaves. Null if memory has run out. */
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

/* One call of a function of cells.h. It holds the lock of at most one chunk. */
typedef struct {
    cuw_cells *cells;
    cuw_touch *touch;
    cuw_cells_room *room;
    cuw_warp_order order;
    unsigned class, rivals; /* the second has a bit for each class that it is compared with */
    uintptr_t base;         /* makes an address an offset in the space */
    bool needs_locks;
    leaf *leaf;
    chunk *locked;
    bool settles;       /* it is a weak read of global memory */
    bool wants_ordered; /* It looks for the accesses that precede it, and not for the others. */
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

/* Whatever lies behind a barrier of the whole block can no longer race in shared memory, so a chunk
 * there starts afresh after each. Returns null if memory has run out. */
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

/* Carries out those lanes' part of a store. */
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

/* records.c. Records an aligned weak access of a warp that has no clocks, where the records show
 * that it does not race. Returns the other lanes. */
uint32_t cuw_records_add(visit *in, uint32_t lanes);

#endif
