/* What a launch has touched of global memory. */
#include "base/heap.h"
#include "checkers/race/planes.h"

/* Returns the bits of those bytes that lie in the first one's word, and moves `at` past them. */
CUW_INLINE uint64_t take_word(size_t *at, size_t end) {
    size_t from = *at % CUW_EXTENT_WORD, bytes = cuw_min(end - *at, CUW_EXTENT_WORD - from);
    *at += bytes;
    return UINT64_MAX >> (CUW_EXTENT_WORD - bytes) << from;
}

CUW_INLINE void mark_read(leaf *own, size_t at, size_t end, unsigned site, bool is_alone) {
    while (at < end) {
        size_t word = at / CUW_EXTENT_WORD;
        uint64_t bits = take_word(&at, end), old = READ(own->settled[word]);
        if (!(bits & ~old))
            continue;
        if (is_alone || bits == UINT64_MAX)
            WRITE(own->settled[word], old | bits);
        else
            own->settled[word] |= bits;
        WRITE(own->readers[word], (uint16_t)site);
        if (!old)
            use_chunk(own, word * CUW_EXTENT_WORD);
    }
}

/* Returns the lanes whose bytes are not yet marked. Each lane's lie within one word. */
static uint32_t find_unmarked(cuw_cells *cells, const cuw_rows *rows) {
    uint64_t first = rows->addresses[__builtin_ctz(rows->lanes)],
             wanted = ~(UINT64_MAX << rows->bytes);
    void *_Atomic *leaves = node_of(cells, first, LEVELS - 1);
    uint32_t unmarked = leaves ? 0 : rows->lanes;
    CUW_EACH_LANE (lane, rows->lanes & ~unmarked) {
        uint64_t at = rows->addresses[lane];
        const leaf *own = (at ^ first) / LEAF < FAN ? leaves[at / LEAF % FAN] : NULL;
        if (!own || ~READ(own->settled[at % LEAF / 64]) >> at % 64 & wanted)
            unmarked |= 1U << lane;
    }
    return unmarked;
}

bool cuw_cells_add_reads(cuw_cells *cells, cuw_rows rows, unsigned site, bool is_alone) {
    enum { MOST_ROWS = 12 };
    leaf *own = NULL;
    if (cuw_count_lanes(rows.lanes & ~rows.joined) > MOST_ROWS) {
        rows.lanes = find_unmarked(cells, &rows);
        rows.joined &= rows.lanes;
    }
    while (rows.lanes)
        for (cuw_row row = cuw_rows_take(&rows); row.from < row.to; row.from = own->start + LEAF) {
            if ((!own || row.from - own->start >= LEAF) &&
                !(own = node_of(cells, row.from, LEVELS)))
                return false;
            mark_read(own, row.from % LEAF, cuw_min(row.to - own->start, LEAF), site, is_alone);
        }
    return true;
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

/* One class's bytes in a chunk, with a site for each word. */
typedef struct {
    uint64_t bits[WORDS_IN_CHUNK];
    uint16_t sites[WORDS_IN_CHUNK];
} chunk_words;

static void add_plane(chunk_words *words, plane stamped) {
    unsigned shift = shift_of(stamped);
    const cuw_stamp *stamps = (const cuw_stamp *)stamps_of(stamped);
    for (size_t i = 0; stamps && i < WORDS_IN_CHUNK; i++, stamps += CUW_EXTENT_WORD >> shift) {
        uint64_t bits = shift == 2   ? bits_of(stamps, 2)
                        : shift == 3 ? bits_of(stamps, 3)
                                     : bits_of(stamps, shift);
        if (bits)
            words->sites[i] = (uint16_t)cuw_stamp_site(stamps[__builtin_ctzll(bits) >> shift]);
        words->bits[i] |= bits;
    }
}

static void add_record(chunk_words *words, const record *row) {
    uint16_t site = (uint16_t)cuw_stamp_site(row->stamp);
    if (row->stride > row->bytes) {
        uint64_t element = ~(UINT64_MAX << row->bytes);
        for (size_t at = row->from; at < row->to; at += row->stride) {
            words->bits[at / CUW_EXTENT_WORD] |= element << at % CUW_EXTENT_WORD;
            words->sites[at / CUW_EXTENT_WORD] = site;
        }
        return;
    }
    for (size_t at = row->from, word; at < row->to;) {
        words->sites[word = at / CUW_EXTENT_WORD] = site;
        words->bits[word] |= take_word(&at, row->to);
    }
}

/* A footprint has no class of limited writes, and counts them among the strong ones. */
enum { STRONG_WRITES = CUW_CLASS_STRONG | CUW_CLASS_WRITES };

/* The records are taken from the last to the first, so that a word gets its earliest site. */
static chunk_words words_of(const leaf *in, size_t offset, unsigned class) {
    const chunk *own = &in->chunks[offset / CHUNK];
    chunk_words words = {{0}};
    for (size_t i = own->record_count; i--;)
        if (own->records[i].class == class)
            add_record(&words, &own->records[i]);
    if (READ(own->is_expanded)) {
        add_plane(&words, own->planes[class][0]);
        add_plane(&words, class == STRONG_WRITES ? own->planes[CUW_CLASS_LIMITED][0] : 0);
    }
    for (size_t i = 0; !class && i < WORDS_IN_CHUNK; i++) {
        uint16_t reader = READ(in->readers[offset / CUW_EXTENT_WORD + i]);
        words.bits[i] |= reader ? READ(in->settled[offset / CUW_EXTENT_WORD + i]) : 0;
        words.sites[i] = reader ? reader : words.sites[i];
    }
    return words;
}

static bool append_words(cuw_extents *list, uintptr_t start, const chunk_words *words) {
    bool has_room = true;
    for (size_t first = 0, end = 1; first < WORDS_IN_CHUNK; first = end++) {
        while (end < WORDS_IN_CHUNK && words->bits[end] == words->bits[first] &&
               words->sites[end] == words->sites[first])
            end++;
        if (words->bits[first])
            has_room &= cuw_extents_append(
                list, (cuw_extent){start + first * CUW_EXTENT_WORD, words->bits[first],
                                   (uint32_t)(end - first) * CUW_EXTENT_WORD, words->sites[first]});
    }
    return has_room;
}

static bool append_chunk(const leaf *in, size_t offset, cuw_extents classes[CUW_CLASSES]) {
    static const uint16_t no_readers[WORDS_IN_CHUNK];
    uint32_t own = READ(in->chunks[offset / CHUNK].classes);
    bool has_room = true, has_readers = memcmp(&in->readers[offset / CUW_EXTENT_WORD], no_readers,
                                               sizeof no_readers) != 0;
    CUW_EACH_LANE (class, own % (1 << CUW_CLASSES) | own >> CUW_CLASS_LIMITED << STRONG_WRITES |
                              has_readers) {
        chunk_words words = words_of(in, offset, class);
        has_room &= append_words(&classes[class], in->start + offset, &words);
    }
    return has_room;
}

bool cuw_cells_extents(cuw_cells *cells, cuw_extents classes[CUW_CLASSES]) {
    LL_SORT(cells->leaves, by_start);
    bool has_room = true;
    for (const leaf *at = cells->leaves; at; at = at->next)
        EACH_USED_CHUNK (offset, at)
            has_room &= append_chunk(at, offset, classes);
    return has_room;
}
