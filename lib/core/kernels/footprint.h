/* The global memory that a launch has really touched: all of it on the CPU, and on a GPU what its
 * replayed blocks have. */
#ifndef CUW_CORE_KERNELS_FOOTPRINT_H
#define CUW_CORE_KERNELS_FOOTPRINT_H

#include "base/locks.h"
#include "core/kernels/device_code.h"

enum { CUW_EXTENT_WORD = 64 };

/* Aligned words of 64 bytes, of each of which the same bytes have been touched. */
typedef struct {
    uintptr_t start;
    uint64_t bits; /* for those bytes */
    uint32_t bytes;
    uint16_t site;          /* the footprint's own number for one that has touched each word */
    bool swaps : 1;         /* That site is a compare-and-swap. */
    bool precedes_swap : 1; /* It is a read that may be checked by one. */
    bool is_poll : 1;       /* It is an atomic operation that is repeated until a flag changes. */
} cuw_extent;

/* In order, and apart. */
typedef struct {
    size_t count;
    cuw_extent *at;
} cuw_extents;

/* Some bytes that extents share, with each other or with a region. */
typedef struct {
    const cuw_extent *extents[2];
    uintptr_t start;
    size_t bytes;
} cuw_overlap;

/* False if memory has run out. */
bool cuw_extents_append(cuw_extents *list, cuw_extent added);
/* The first index from that one on of an extent that ends behind the address. */
size_t cuw_extents_skip(const cuw_extents *list, size_t from, uintptr_t address);
bool cuw_extents_find(const cuw_extents *list, const cuw_region *region, cuw_overlap *found);
/* `places` are zero at first. */
bool cuw_extents_next_overlap(const cuw_extents *a, const cuw_extents *b, size_t places[2],
                              cuw_overlap *found);
bool cuw_extents_cover(const cuw_extents *outer, const cuw_extents *inner);

/* Accesses are kept apart by these two bits. */
enum { CUW_CLASS_STRONG = 1, CUW_CLASS_WRITES = 2, CUW_CLASSES = 4 };

static inline unsigned cuw_class_of(const cuw_check_site *site) {
    return (site->strength ? CUW_CLASS_STRONG : 0) |
           (site->effect == CUW_PTX_READS ? 0 : CUW_CLASS_WRITES);
}

static inline bool cuw_classes_conflict(unsigned a, unsigned b) {
    return (a | b) & CUW_CLASS_WRITES && !(a & b & CUW_CLASS_STRONG);
}

typedef struct cuw_footprint {
    /* Both need CUW_LOCK_ACCESS. The first sets the frames and the object. */
    void (*describe)(struct cuw_footprint *self, unsigned site, cuw_access_facts *facts);
    void (*release)(struct cuw_footprint *self);

    _Atomic bool has_ended;
    _Atomic bool signals_host; /* it may tell the host of its progress, or wait for the host */
    bool has_fence;
    _Atomic unsigned *users_of_code; /* Its release lowers this count, unless that is null. */
    cuw_extents classes[CUW_CLASSES];
} cuw_footprint;

static inline void cuw_footprint_release(cuw_footprint *footprint) {
    cuw_lock(CUW_LOCK_ACCESS);
    footprint->release(footprint);
    cuw_unlock(CUW_LOCK_ACCESS);
}

#endif
