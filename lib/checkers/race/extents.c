/* What a launch has touched of global memory. */
#include "base/heap.h"
#include "checkers/race/planes.h"

static void mark_read(leaf *own, uint64_t at, size_t bytes, unsigned site) {
    for (size_t end = at + bytes; at < end; at += bytes) {
        bytes = cuw_min(end - at, 64 - at % 64);
        uint64_t bits = UINT64_MAX >> (64 - bytes) << at % 64;
        if (bits & ~READ(own->settled[at / 64])) {
            if (bits == UINT64_MAX)
                WRITE(own->settled[at / 64], bits);
            else
                own->settled[at / 64] |= bits;
            WRITE(own->readers[at / 64], (uint16_t)site);
        }
    }
}

bool cuw_cells_only_read(cuw_cells *cells, const cuw_warp_access *access, unsigned site) {
    const uint64_t *addresses = access->addresses, wanted = ~(UINT64_MAX << access->bytes),
                   first = addresses[__builtin_ctz(access->lanes)];
    void *_Atomic *leaves = node_of(cells, first, LEVELS - 1);
    uint32_t lanes = access->lanes & ~(access->repeats & access->lanes << 1),
             follows = access->follows & lanes;
    while (leaves && lanes) {
        uint32_t lane = (uint32_t)__builtin_ctz(lanes);
        uint64_t at = addresses[lane];
        leaf *own = (at ^ first) / LEAF < FAN ? leaves[at / LEAF % FAN] : NULL;
        if (!(follows >> lane & 2) && own &&
            !(~READ(own->settled[at % LEAF / 64]) >> at % 64 & wanted)) {
            lanes &= lanes - 1;
            continue;
        }
        size_t bytes =
            cuw_min((size_t)cuw_row_length(follows, lane) * access->bytes, LEAF - at % LEAF);
        if (!own && !(own = node_of(cells, at, LEVELS)))
            break;
        mark_read(own, at % LEAF, bytes, site);
        lanes &= (uint32_t)(UINT64_MAX << (lane + (bytes >> __builtin_ctz(access->bytes))));
    }
    return !lanes;
}

static int by_start(const leaf *a, const leaf *b) {
    return a->start < b->start ? -1 : 1;
}

/* Is inlined for the usual widths of cells. */
static inline __attribute__((always_inline)) uint64_t bits_of(const cuw_stamp *stamps,
                                                              unsigned shift) {
    uint64_t bits = 0;
#pragma GCC unroll 16
    for (unsigned i = 0; i < (unsigned)CUW_EXTENT_WORD >> shift; i++)
        bits |= -(uint64_t)(stamps[i] != 0) & ~(UINT64_MAX << (1 << shift)) << (i << shift);
    return bits;
}

static void add_plane(cuw_extent *word, plane stamped, size_t at) {
    unsigned shift = shift_of(stamped);
    const cuw_stamp *stamps = (const cuw_stamp *)stamps_of(stamped) + (at % CHUNK >> shift);
    uint64_t bits = shift == 2   ? bits_of(stamps, 2)
                    : shift == 3 ? bits_of(stamps, 3)
                                 : bits_of(stamps, shift);
    if (bits)
        word->site = (uint16_t)cuw_stamp_site(stamps[__builtin_ctzll(bits) >> shift]);
    word->bits |= bits;
}

/* A footprint has no class of limited writes, and counts them among the strong ones. */
enum { STRONG_WRITES = CUW_CLASS_STRONG | CUW_CLASS_WRITES };

static uint32_t classes_at(const leaf *in, size_t at) {
    uint32_t own = READ(in->chunks[at / CHUNK].classes);
    return own % (1 << CUW_CLASSES) | own >> CUW_CLASS_LIMITED << STRONG_WRITES |
           (READ(in->readers[at / 64]) != 0);
}

static cuw_extent extent_of(const leaf *in, size_t at, unsigned class) {
    const chunk *own = &in->chunks[at / CHUNK];
    cuw_extent word = {in->start + at, .bytes = CUW_EXTENT_WORD};
    if (own->planes[class][0])
        add_plane(&word, own->planes[class][0], at);
    if (class == STRONG_WRITES && own->planes[CUW_CLASS_LIMITED][0])
        add_plane(&word, own->planes[CUW_CLASS_LIMITED][0], at);
    if (!class && READ(in->readers[at / 64])) {
        word.bits |= READ(in->settled[at / 64]);
        word.site = READ(in->readers[at / 64]);
    }
    return word;
}

static bool is_chunk_touched(const leaf *in, size_t start) {
    unsigned marks = READ(in->chunks[start / CHUNK].classes);
#pragma GCC unroll 8
    for (size_t word = start / 64; word < (start + CHUNK) / 64; word++)
        marks |= READ(in->readers[word]);
    return marks;
}

static bool append_chunk(const leaf *in, size_t start, cuw_extents classes[CUW_CLASSES]) {
    bool has_room = true;
    for (size_t offset = start; offset < start + CHUNK; offset += CUW_EXTENT_WORD)
        CUW_EACH_LANE (class, classes_at(in, offset)) {
            cuw_extent word = extent_of(in, offset, class);
            has_room &= !word.bits || cuw_extents_append(&classes[class], word);
        }
    return has_room;
}

bool cuw_cells_extents(cuw_cells *cells, cuw_extents classes[CUW_CLASSES]) {
    LL_SORT(cells->leaves, by_start);
    bool has_room = true;
    for (const leaf *at = cells->leaves; at; at = at->next)
        for (size_t start = 0; start < LEAF; start += CHUNK)
            has_room &= !is_chunk_touched(at, start) || append_chunk(at, start, classes);
    return has_room;
}
