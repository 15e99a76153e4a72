/* A footprint is the global memory that a launch has really accessed. On the CPU it is complete. On
 * a GPU it covers only the replayed blocks. */
#ifndef CUW_CORE_KERNELS_FOOTPRINT_H
#define CUW_CORE_KERNELS_FOOTPRINT_H

#include "base/locks.h"
#include "core/kernels/device_code.h"

enum { CUW_EXTENT_WORD = 64 };

/* A run of aligned 64-byte words, in each of which the same bytes were accessed. */
typedef struct {
    uintptr_t start;
    uint64_t bits; /* A bit for each accessed byte of a word. */
    uint32_t bytes;
    uint16_t site;  /* The footprint's number for an instruction that accessed every word. */
    bool swaps : 1; /* That site is a compare-and-swap. */
    bool precedes_swap : 1; /* The site is a read that a compare-and-swap may check later. */
    bool is_poll : 1; /* The site is an atomic operation that is repeated until a flag changes. */
} cuw_extent;

/* A list of disjoint extents, sorted by address. */
typedef struct {
    size_t count;
    cuw_extent *at;
} cuw_extents;

/* A range of bytes that two extents share, or that an extent shares with a region. */
typedef struct {
    const cuw_extent *extents[2];
    uintptr_t start;
    size_t bytes;
} cuw_overlap;

/* Appends an extent, or merges it into the last one. Returns false if memory has run out. */
bool cuw_extents_append(cuw_extents *list, cuw_extent added);
/* Returns the index of the first extent at or after `from` that ends after the address. */
size_t cuw_extents_skip(const cuw_extents *list, size_t from, uintptr_t address);
bool cuw_extents_find(const cuw_extents *list, const cuw_region *region, cuw_overlap *found);
/* Finds the next overlap between two lists. `places` holds the position in each, and starts at
 * zero. */
bool cuw_extents_next_overlap(const cuw_extents *a, const cuw_extents *b, size_t places[2],
                              cuw_overlap *found);
bool cuw_extents_cover(const cuw_extents *outer, const cuw_extents *inner);

/* A footprint has a list for each class of access. A class is a combination of these two bits,
 * where "strong" is the PTX memory model's term. */
enum { CUW_CLASS_STRONG = 1, CUW_CLASS_WRITES = 2, CUW_CLASSES = 4 };

static inline unsigned cuw_class_of(const cuw_check_site *site) {
    return (site->strength ? CUW_CLASS_STRONG : 0) |
           (site->effect == CUW_PTX_READS ? 0 : CUW_CLASS_WRITES);
}

static inline bool cuw_classes_conflict(unsigned a, unsigned b) {
    return (a | b) & CUW_CLASS_WRITES && !(a & b & CUW_CLASS_STRONG);
}

typedef struct cuw_footprint {
    /* Both functions need CUW_LOCK_ACCESS. `describe` sets the frames and the object in `facts`. */
    void (*describe)(struct cuw_footprint *self, unsigned site, cuw_access_facts *facts);
    void (*release)(struct cuw_footprint *self);

    _Atomic bool has_ended;
    /* The kernel may tell the host of its progress, or wait for the host. */
    _Atomic bool signals_host;
    bool has_fence;
    _Atomic unsigned *users_of_code; /* A count that `release` decrements, or null. */
    cuw_extents classes[CUW_CLASSES];
} cuw_footprint;

static inline void cuw_footprint_release(cuw_footprint *footprint) {
    cuw_lock(CUW_LOCK_ACCESS);
    footprint->release(footprint);
    cuw_unlock(CUW_LOCK_ACCESS);
}

#endif
