/* Records reads of memory that a launch cannot write, and condenses the shadow of global memory
 * into the extents of the launch's footprint. */
#include "base/heap.h"
#include "checkers/race/cells/planes.h"

/* Returns the mask of the bytes of [*at, end) that lie in the first 64-byte word, and advances *at
 * past them. */
CUW_INLINE uint64_t take_word(size_t *at, size_t end) {
    size_t from = *at % CUW_EXTENT_WORD, bytes = cuw_min(end - *at, CUW_EXTENT_WORD - from);
    *at += bytes;
    return UINT64_MAX >> (CUW_EXTENT_WORD - bytes) << from;
}

CUW_INLINE void mark_read(leaf *own, size_t word, uint64_t bits, cuw_reader reader) {
    uint64_t old = READ(own->settled[word]);
    if (!(bits & ~old))
        return;
    if (reader.is_alone || bits == UINT64_MAX)
        WRITE(own->settled[word], old | bits);
    else
        own->settled[word] |= bits;
    WRITE(own->readers[word], (uint16_t)reader.number);
    use_chunk(own, word * CUW_EXTENT_WORD);
    if (!READ(own->has_readers))
        WRITE(own->has_readers, true);
}

bool cuw_cells_add_range(cuw_cells *cells, cuw_reader reader, uint64_t from, uint64_t to) {
    for (leaf *own; from < to; from = own->start + LEAF) {
        if (!(own = node_of(cells, from, LEVELS)))
            return false;
        for (size_t at = from % LEAF, end = cuw_min(to - own->start, LEAF); at < end;) {
            size_t word = at / CUW_EXTENT_WORD;
            if (at % CHUNK || end - at < CHUNK) {
                mark_read(own, word, take_word(&at, end), reader);
                continue;
            }
            if (!READ(own->whole_readers[at / CHUNK])) {
                WRITE(own->whole_readers[at / CHUNK], (uint16_t)reader.number);
                WRITE(own->has_whole_readers, true);
            }
            at += CHUNK;
        }
    }
    return true;
}

bool cuw_cells_add_lanes(cuw_cells *cells, cuw_reader reader, const uint64_t *addresses,
                         uint32_t lanes, unsigned bytes) {
    uint64_t first = addresses[__builtin_ctz(lanes)], element = ~(UINT64_MAX << bytes);
    void *_Atomic *leaves = node_of(cells, first, LEVELS - 1);
    CUW_ASSERT(bytes < CUW_EXTENT_WORD);
    CUW_EACH_LANE (lane, leaves ? lanes : 0) {
        uint64_t at = addresses[lane];
        leaf *own = (at ^ first) / LEAF < FAN ? leaves[at / LEAF % FAN] : NULL;
        if (__builtin_expect(!own, false) && !(own = node_of(cells, at, LEVELS)))
            return false;
        mark_read(own, at % LEAF / CUW_EXTENT_WORD, element << at % CUW_EXTENT_WORD, reader);
    }
    return leaves;
}

static int by_start(const leaf *a, const leaf *b) {
    return a->start < b->start ? -1 : 1;
}

/* Returns the mask of the bytes of one word that have a stamp. It is always inlined, so that the
 * usual cell widths get specialised code. */
static inline __attribute__((always_inline)) uint64_t bits_of(const cuw_stamp *stamps,
                                                              unsigned shift) {
    uint64_t bits = 0;
#pragma GCC unroll 16
    for (unsigned i = 0; i < (unsigned)CUW_EXTENT_WORD >> shift; i++)
        bits |= -(uint64_t)(stamps[i] != 0) & ~(UINT64_MAX << (1 << shift)) << (i << shift);
    return bits;
}

/* The bytes of a chunk that one class has touched, with one site for each 64-byte word. */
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

/* A footprint has no CUW_CLASS_LIMITED, and counts those writes among the strong writes. */
enum { STRONG_WRITES = CUW_CLASS_STRONG | CUW_CLASS_WRITES };

/* A list of extents whose last one is still growing. That extent is kept here until it is complete,
 * since most words only extend it. */
typedef struct {
    cuw_extents *list;
    uintptr_t start, end;
    uint64_t bits;
    uint16_t site;
    bool is_short_of_memory;
} growing_list;

static void flush(growing_list *into) {
    into->is_short_of_memory |=
        into->bits &&
        !cuw_extents_append(
            into->list,
            (cuw_extent){into->start, into->bits, (uint32_t)(into->end - into->start), into->site});
}

CUW_INLINE void append(growing_list *into, uintptr_t start, size_t bytes, uint64_t bits,
                       uint16_t site) {
    if (!bits)
        return;
    CUW_ASSERT(start >= into->end);
    if (start != into->end || bits != into->bits || site != into->site ||
        start - into->start > CUW_GIB) {
        flush(into);
        into->start = start;
        into->bits = bits;
        into->site = site;
    }
    into->end = start + bytes;
}

/* Returns the site if the class's records all come from one site and fill the chunk in order.
 * Otherwise returns 0. */
static uint16_t site_of_whole_chunk(const chunk *own, unsigned class) {
    unsigned end = 0, site = 0;
    for (const record *row = own->records; row < own->records + own->record_count; row++) {
        if (row->class != class)
            continue;
        if (row->from != end || row->stride > row->bytes ||
            (site && cuw_stamp_site(row->stamp) != site))
            return 0;
        end = row->to;
        site = cuw_stamp_site(row->stamp);
    }
    return end == CHUNK ? (uint16_t)site : 0;
}

/* Visits the records from last to first, so that each word ends up with its earliest site. */
static void find_words(const chunk *own, unsigned class, chunk_words *words) {
    for (size_t i = own->record_count; i--;)
        if (own->records[i].class == class)
            add_record(words, &own->records[i]);
    if (READ(own->is_expanded)) {
        add_plane(words, own->planes[class][0]);
        add_plane(words, class == STRONG_WRITES ? own->planes[CUW_CLASS_LIMITED][0] : 0);
    }
}

static void append_chunk(const leaf *in, size_t offset, growing_list lists[CUW_CLASSES]) {
    const chunk *own = &in->chunks[offset / CHUNK];
    const _Atomic uint16_t *readers = &in->readers[offset / CUW_EXTENT_WORD];
    const _Atomic uint64_t *read = &in->settled[offset / CUW_EXTENT_WORD];
    uintptr_t start = in->start + offset;
    uint32_t classes = READ(own->classes) % (1 << CUW_CLASSES) |
                       (uint32_t)READ(own->classes) >> CUW_CLASS_LIMITED << STRONG_WRITES;
    bool is_wholly_read = READ(in->whole_readers[offset / CHUNK]);
    classes &= is_wholly_read ? ~1U : ~0U;
    for (size_t i = 0;
         !is_wholly_read && !(classes & 1) && READ(in->has_readers) && i < WORDS_IN_CHUNK; i++)
        if (READ(readers[i]))
            append(lists, start + i * CUW_EXTENT_WORD, CUW_EXTENT_WORD, READ(read[i]),
                   READ(readers[i]));
    CUW_EACH_LANE (class, classes) {
        uint16_t site = own->record_count ? site_of_whole_chunk(own, class) : 0;
        if (site) {
            append(&lists[class], start, CHUNK, UINT64_MAX, site);
            continue;
        }
        chunk_words words = {{0}};
        find_words(own, class, &words);
        for (size_t i = 0; i < WORDS_IN_CHUNK; i++) {
            uint16_t reader = class || !READ(in->has_readers) ? 0 : READ(readers[i]);
            append(&lists[class], start + i * CUW_EXTENT_WORD, CUW_EXTENT_WORD,
                   words.bits[i] | (reader ? READ(read[i]) : 0), reader ? reader : words.sites[i]);
        }
    }
}

static void append_leaf(const leaf *in, growing_list lists[CUW_CLASSES]) {
    for (size_t half = 0; half < CUW_COUNT(in->used_chunks); half++)
        for (uint64_t rest = READ(in->has_whole_readers) ? UINT64_MAX : READ(in->used_chunks[half]);
             rest; rest &= rest - 1) {
            size_t offset = (half * 64 + (size_t)__builtin_ctzll(rest)) * CHUNK;
            uint16_t reader = READ(in->whole_readers[offset / CHUNK]);
            if (reader)
                append(lists, in->start + offset, CHUNK, UINT64_MAX, reader);
            if (is_used(in, offset))
                append_chunk(in, offset, lists);
        }
}

bool cuw_cells_extents(cuw_cells *cells, cuw_extents classes[CUW_CLASSES]) {
    LL_SORT(cells->leaves, by_start);
    growing_list lists[CUW_CLASSES];
    bool has_room = true;
    for (size_t i = 0; i < CUW_CLASSES; i++)
        lists[i] = (growing_list){&classes[i]};
    for (const leaf *at = cells->leaves; at; at = at->next)
        append_leaf(at, lists);
    for (size_t i = 0; i < CUW_CLASSES; i++) {
        flush(&lists[i]);
        has_room &= !lists[i].is_short_of_memory;
    }
    return has_room;
}
