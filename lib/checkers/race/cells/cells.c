/* Compares a warp's access with the stamps in the shadow memory, and stores its own stamps there.
 *
 * touch_lane is the general algorithm. For one lane, it locks the chunk and expands its records
 * into planes. It reports every stamp of a rival class that does not happen before the access. If
 * the access is a store, it marks the earlier stores whose value changes as outdated. Then it
 * stores the new stamp in one of the cell's two slots.
 *
 * The rest are fast paths for aligned accesses of warps that have no vector clocks. Each leaves the
 * lanes that it cannot handle to the next: records (records.c), skipping reads of settled bytes
 * (planes.h), whole rows of adjacent cells (touch_row), and one cell for each lane (touch_even). */
#include "checkers/race/cells/planes.h"
#include "checkers/race/cells/rows.h"

/* Returns which of a cell's two stamps the new one replaces: 0, 1, or 2 for neither. */
static inline int slot_for(const cuw_warp_order *order, cuw_stamp first, cuw_stamp second,
                           cuw_stamp own) {
    /* In global memory, an outdated store of this block is kept. Other blocks still race with it,
     * even if they store the same value as this access. */
    bool is_kept = first & CUW_STAMP_OUTDATED && order->first &&
                   cuw_order_distance(order, first, own) < CUW_OTHER_BLOCK;
    if (!is_kept && cuw_order_precedes(order, first, own))
        return cuw_replaces_first(first, own, true) ? 0 : 2;
    return cuw_replaces_second(order, first, second, own, cuw_order_precedes(order, second, own))
               ? 1
               : 2;
}

/* The part of one lane's access that lies in a chunk. */
typedef struct {
    uint32_t lane;
    cuw_stamp stamp;
    /* Its offset in the chunk, its size, and its offset in the access. */
    unsigned at, bytes, within;
} piece;

static void compare(const visit *in, const chunk *with, const piece *part) {
    CUW_EACH_LANE (class, in->rivals & READ(with->classes))
        for (int slot = 0; slot < 2 && READ(with->planes[class][slot]); slot++) {
            plane theirs = READ(with->planes[class][slot]);
            for (unsigned at = part->at, end = at + part->bytes, next; at < end; at = next) {
                cuw_stamp earlier = READ(stamps_of(theirs)[at >> shift_of(theirs)]);
                next = ((at >> shift_of(theirs)) + 1) << shift_of(theirs);
                if (earlier &&
                    cuw_order_precedes(&in->order, earlier, part->stamp) == in->wants_ordered)
                    in->touch->meets(in->touch, part->lane, earlier, part->within + at - part->at,
                                     (unsigned)cuw_min(next, end) - at);
            }
        }
}

/* A word with a reader lies in memory that the launch cannot write, and its bits are the only
 * record of those reads. */
static void unsettle(leaf *in, const chunk *written) {
    size_t first = (size_t)(written - in->chunks) * WORDS_IN_CHUNK;
    for (size_t word = first; word < first + WORDS_IN_CHUNK; word++)
        if (!READ(in->readers[word]))
            WRITE(in->settled[word], 0);
}

/* Makes sure that the access's class has a plane whose cells are narrow enough for the piece. */
static bool make_cells(const visit *in, chunk *into, const piece *part) {
    _Atomic plane *planes = into->planes[in->class];
    unsigned shift = (unsigned)__builtin_ctz(part->at | part->bytes | 1U << WIDEST_SHIFT);
    if (!READ(planes[0]) || shift < shift_of(READ(planes[0]))) {
        if ((planes[1] && !cuw_cells_refine(in->cells, in->room, &planes[1], shift)) ||
            !cuw_cells_refine(in->cells, in->room, &planes[0], shift))
            return false;
        add_class(in, into, in->class);
        if (in->leaf && in->class >= CUW_CLASS_WRITES)
            unsettle(in->leaf, into);
    }
    return true;
}

static bool remember(const visit *in, chunk *into, const piece *part) {
    _Atomic plane *planes = into->planes[in->class];
    unsigned shift = shift_of(READ(planes[0]));
    for (unsigned i = part->at >> shift; i < (part->at + part->bytes) >> shift; i++) {
        int slot = slot_for(&in->order, READ(stamps_of(READ(planes[0]))[i]),
                            READ(planes[1]) ? READ(stamps_of(READ(planes[1]))[i]) : 0, part->stamp);
        if (slot == 1 && !READ(planes[1]) &&
            !cuw_cells_refine(in->cells, in->room, &planes[1], shift))
            return false;
        if (slot < 2)
            WRITE(stamps_of(READ(planes[slot]))[i], part->stamp);
    }
    return true;
}

/* Stores a record's stamps lane by lane. If all lanes read one element, two lanes are enough,
 * because a cell keeps only two stamps. */
static bool replay_lanes(const visit *in, chunk *own, const record *row) {
    uint32_t first = cuw_stamp_thread(row->stamp) % CUW_LANES;
    for (unsigned i = 0; i < (row->stride ? row->count : cuw_min(row->count, 2)); i++) {
        cuw_stamp stamp = row->stamp + ((cuw_stamp)i << CUW_STAMP_THREAD);
        piece part = {first + i,
                      row->outdated >> (first + i) & 1 ? stamp | CUW_STAMP_OUTDATED : stamp,
                      row->from + i * row->stride, row->bytes};
        if (!remember(in, own, &part))
            return false;
    }
    return true;
}

/* Copies a record into the planes, using the barriers that its warp had passed at the time. */
static bool replay(visit in, chunk *own, const record *row) {
    _Atomic plane *planes = own->planes[row->class];
    unsigned shift = (unsigned)__builtin_ctz(row->bytes);
    cuw_stamp time = row->stamp >> CUW_STAMP_TIME,
              first = in.cells->shared_count ? 0 : row->stamp & UINT64_MAX << in.cells->block_shift;
    in.class = row->class;
    in.order =
        (cuw_warp_order){NULL, first, ((time - row->block_barrier_age) << CUW_STAMP_TIME) - first,
                         (time - row->warp_barrier_age) << CUW_STAMP_TIME,
                         cuw_stamp_agent_bits(in.cells->block_shift)};
    if (!make_cells(&in, own, &(piece){.at = row->from, row->bytes}))
        return false;
    if (row->class || row->stride != row->bytes || shift_of(planes[0]) != shift)
        return replay_lanes(&in, own, row);
    for (size_t at = row->from >> shift; !cuw_row_remember(
             &in.order, (cuw_stamp *)stamps_of(planes[0]) + at,
             planes[1] ? (cuw_stamp *)stamps_of(planes[1]) + at : NULL, row->stamp, row->count);)
        if (!cuw_cells_refine(in.cells, in.room, &planes[1], shift))
            return false;
    return true;
}

__attribute__((noinline)) static bool expand(const visit *in, chunk *own) {
    CUW_ASSERT(!in->needs_locks || in->locked == own);
    bool has_room = true;
    if (in->leaf)
        use_chunk(in->leaf, (size_t)(own - in->leaf->chunks) * CHUNK);
    for (size_t i = 0; i < own->record_count; i++)
        has_room &= replay(*in, own, &own->records[i]);
    own->record_count = 0;
    WRITE(own->is_expanded, true);
    return has_room;
}

/* Returns the address's chunk, locked and expanded; or null if memory has run out. */
CUW_INLINE chunk *open_chunk(visit *in, uintptr_t at) {
    chunk *own = chunk_of(in, at);
    if (own)
        lock(in, own);
    return own && (READ(own->is_expanded) || expand(in, own)) ? own : NULL;
}

/* Marks the earlier stores whose value this lane's store is about to change. */
static void mark_outdated(const visit *in, chunk *own, const piece *part) {
    if (cuw_stores_same_value(in->touch->access, part->lane, 0, part->bytes))
        return;
    for (int slot = 0; slot < 2; slot++) {
        plane stamped = READ(own->planes[in->class][slot]);
        for (unsigned i = 0; stamped && i < part->bytes; i++) {
            _Atomic cuw_stamp *stamp = &stamps_of(stamped)[(part->at + i) >> shift_of(stamped)];
            if (READ(*stamp) && !cuw_stores_same_value(in->touch->access, part->lane, i, 1))
                WRITE(*stamp, READ(*stamp) | CUW_STAMP_OUTDATED);
        }
    }
}

static bool touch_lane(visit *in, uint32_t lane) {
    const cuw_warp_access *access = in->touch->access;
    piece part = {lane, in->touch->stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD)};
    for (; part.within < access->bytes; part.within += part.bytes) {
        uintptr_t at = access->addresses[lane] + in->base + part.within;
        chunk *own = open_chunk(in, at);
        part.at = at % CHUNK;
        part.bytes = (unsigned)cuw_min(access->bytes - part.within, CHUNK - part.at);
        if (own)
            compare(in, own, &part);
        if (!own || !make_cells(in, own, &part))
            return false;
        if (access->values)
            mark_outdated(in, own, &part);
        if (!remember(in, own, &part))
            return false;
    }
    if (access->values)
        store(access, 1U << lane);
    return true;
}

/* The planes of an "even" chunk: one in which every plane that matters has cells exactly as wide as
 * the access, so that each lane touches one cell. */
typedef struct {
    uintptr_t start;
    _Atomic cuw_stamp *first, *second, *rivals[2 * CUW_CELL_CLASSES];
    int rival_count;
} even_chunk;

static inline bool is_even(const visit *in, const chunk *own, unsigned shift, even_chunk *even) {
    plane first = own->planes[in->class][0], second = own->planes[in->class][1];
    bool all = first && shift_of(first) == shift && (!second || shift_of(second) == shift);
    even->first = stamps_of(first);
    even->second = stamps_of(second);
    even->rival_count = 0;
    CUW_EACH_LANE (class, in->rivals & READ(own->classes))
        for (int slot = 0; slot < 2 && READ(own->planes[class][slot]); slot++) {
            all &= shift_of(READ(own->planes[class][slot])) == shift;
            even->rivals[even->rival_count++] = stamps_of(READ(own->planes[class][slot]));
        }
    return all;
}

/* Marks the cells as settled (see `settled` in planes.h) if two blocks have read each of them. */
static inline void settle(const visit *in, const even_chunk *even, unsigned shift, size_t index,
                          size_t count) {
    if (!in->settles || even->rival_count || !even->second)
        return;
    for (size_t i = index; i < index + count; i++)
        if (!READ(even->second[i]) ||
            !((READ(even->first[i]) ^ READ(even->second[i])) >> in->order.order->block_shift))
            return;
    for (size_t at = (even->start + in->base) % LEAF + (index << shift),
                end = at + (count << shift), bytes;
         at < end; at += bytes) {
        bytes = cuw_min(end - at, 64 - at % 64);
        WRITE(in->leaf->settled[at / 64],
              READ(in->leaf->settled[at / 64]) | UINT64_MAX >> (64 - bytes) << at % 64);
    }
}

/* The fast path of touch_lane for an even chunk. Stops at the first lane that it cannot handle, and
 * returns the remaining lanes. */
static inline uint32_t touch_even(const visit *in, const even_chunk *even, unsigned shift,
                                  uint32_t lanes) {
    const cuw_warp_access *access = in->touch->access;
    const uint64_t *addresses = access->addresses;
    const cuw_stamp stamp = in->touch->stamp;
    cuw_warp_order order = in->order;
    order.has_clocks = false;
    for (; lanes; lanes &= lanes - 1) {
        uint32_t lane = (uint32_t)__builtin_ctz(lanes);
        uint64_t at = addresses[lane] - even->start, i = at >> shift;
        cuw_stamp own = stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD);
        if (at >= CHUNK)
            return lanes;
        for (int k = 0; k < even->rival_count; k++)
            if (!cuw_order_precedes(&order, READ(even->rivals[k][i]), own))
                return lanes;
        cuw_stamp first = READ(even->first[i]), second = even->second ? READ(even->second[i]) : 0;
        if (access->values &&
            (cuw_may_become_outdated(&order, first, own) ||
             (!((second ^ own) >> CUW_STAMP_THREAD) && !(second & CUW_STAMP_OUTDATED))))
            return lanes;
        int slot = slot_for(&order, first, second, own);
        if (slot == 1 && !even->second)
            return lanes;
        if (slot < 2)
            WRITE((slot ? even->second : even->first)[i], own);
        if (access->values)
            store(access, 1U << lane);
        settle(in, even, shift, i, 1);
    }
    return 0;
}

/* Handles `count` lanes whose cells are adjacent. Returns false if they need a slower path. */
static bool touch_row(const visit *in, const even_chunk *even, size_t index, uint32_t lane,
                      unsigned count) {
    const cuw_warp_access *access = in->touch->access;
    cuw_stamp own = in->touch->stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD);
    for (int k = 0; k < even->rival_count; k++)
        if (!cuw_row_precedes(&in->order, (cuw_stamp *)even->rivals[k] + index, own, count))
            return false;
    if (access->values &&
        (even->second ||
         !cuw_row_is_free(&in->order, (cuw_stamp *)even->first + index, own, count)))
        return false;
    if (!cuw_row_remember(&in->order, (cuw_stamp *)even->first + index,
                          even->second ? (cuw_stamp *)even->second + index : NULL, own, count))
        return false;
    if (access->values && (in->locked || count < cuw_count_lanes(access->lanes)))
        store(access, cuw_consecutive_lanes(lane, count));
    settle(in, even, (unsigned)__builtin_ctz(access->bytes), index, count);
    return true;
}

/* Returns the lanes that read settled bytes, and so need not be remembered. Only addresses under
 * the same tree node as the first lane's are considered. */
static uint32_t find_settled(visit *in, uint32_t lanes, uint32_t follows) {
    const cuw_warp_access *access = in->touch->access;
    uint64_t first = access->addresses[__builtin_ctz(lanes)],
             wanted = ~(UINT64_MAX << access->bytes);
    void *_Atomic *leaves = node_of(in->cells, first, LEVELS - 1);
    uint32_t settled = 0;
    while (leaves && lanes) {
        uint32_t lane = (uint32_t)__builtin_ctz(lanes), row = 1U << lane;
        uint64_t at = access->addresses[lane], bits = wanted;
        const leaf *own = (at ^ first) / LEAF < FAN ? leaves[at / LEAF % FAN] : NULL;
        if (follows >> lane & 2) {
            size_t bytes =
                cuw_min((size_t)cuw_row_length(follows, lane) * access->bytes, 64 - at % 64);
            bits = UINT64_MAX >> (64 - bytes);
            row = (uint32_t) ~(UINT64_MAX << (bytes >> __builtin_ctz(access->bytes))) << lane;
        }
        settled |= own && !(~READ(own->settled[at % LEAF / 64]) >> at % 64 & bits) ? row : 0;
        lanes &= ~row;
    }
    return settled;
}

/* Tries the fast paths. Stops at the first lane that needs touch_lane, and returns the remaining
 * lanes. */
static uint32_t touch_quickly(visit *in, uint32_t lanes) {
    enum { SHORTEST_ROW = 4 };
    const cuw_warp_access *access = in->touch->access;
    unsigned shift = (unsigned)__builtin_ctz(access->bytes);
    uint32_t follows = access->follows & lanes & lanes << 1;
    for (uint32_t before = 0; lanes && lanes != before;) {
        uint32_t lane = (uint32_t)__builtin_ctz(before = lanes);
        uintptr_t at = access->addresses[lane] + in->base;
        unsigned count =
            (unsigned)cuw_min(cuw_row_length(follows, lane), (CHUNK - at % CHUNK) >> shift);
        chunk *own = open_chunk(in, at);
        even_chunk even;
        even.start = cuw_round_down(at, CHUNK) - in->base;
        if (!own || !is_even(in, own, shift, &even))
            break;
        if (count >= SHORTEST_ROW && touch_row(in, &even, at % CHUNK >> shift, lane, count))
            lanes &= (uint32_t)(UINT64_MAX << (lane + count));
        else
            lanes = touch_even(in, &even, shift, lanes);
    }
    return lanes;
}

static visit begin_visit(cuw_cells *cells, cuw_touch *touch) {
    return (visit){cells,
                   touch,
                   touch->room,
                   touch->order,
                   touch->role->class,
                   touch->role->rivals,
                   touch->access->offset - touch->access->shared_start,
                   !cells->shared_count && !touch->access->is_alone};
}

bool cuw_cells_touch(cuw_cells *cells, cuw_touch *touch, uint32_t lanes) {
    const cuw_warp_access *access = touch->access;
    visit in = begin_visit(cells, touch);
    bool has_room = true;
    bool is_simple =
        !in.order.has_clocks && access->is_aligned && access->bytes <= 1U << WIDEST_SHIFT;
    if (is_simple && !(in.class & ~(unsigned)CUW_CLASS_WRITES) && !access->site->strength &&
        !(lanes = cuw_records_add(&in, lanes))) {
        unlock(&in);
        return true;
    }
    /* A cell holds only two stamps, so of the lanes that read one address, two are enough. */
    if (is_simple && access->site->effect == CUW_PTX_READS)
        lanes &= ~(access->repeats & access->repeats << 1 & lanes << 1 & lanes << 2);
    in.settles = !in.class && !access->shared_start;
    if (is_simple && in.settles)
        lanes &= ~find_settled(&in, lanes, access->follows & lanes);
    for (; lanes && (!is_simple || (lanes = touch_quickly(&in, lanes))); lanes &= lanes - 1)
        has_room &= touch_lane(&in, (uint32_t)__builtin_ctz(lanes));
    unlock(&in);
    return has_room;
}

/* Returns true only if the access is one contiguous row, and its chunks have no rival class. */
static bool is_row_unwritten(visit *in) {
    const cuw_warp_access *access = in->touch->access;
    cuw_rows rows = {access->addresses, access->lanes,
                     (access->follows | access->repeats) & access->lanes, access->bytes};
    cuw_row row = cuw_rows_take(&rows);
    for (uintptr_t at = cuw_round_down(row.from, CHUNK); !rows.lanes && at < row.to; at += CHUNK) {
        const chunk *own = chunk_of(in, at);
        if (!own || READ(own->classes) & in->rivals)
            return false;
    }
    return !rows.lanes;
}

void cuw_cells_find_writes(cuw_cells *cells, cuw_touch *touch) {
    const cuw_warp_access *access = touch->access;
    visit in = begin_visit(cells, touch);
    in.wants_ordered = true;
    CUW_EACH_LANE (lane, is_row_unwritten(&in) ? 0 : access->lanes) {
        uintptr_t at = access->addresses[lane] + in.base;
        chunk *own = chunk_of(&in, at);
        if (!own || !(READ(own->classes) & in.rivals) || !open_chunk(&in, at))
            continue;
        compare(&in, own,
                &(piece){lane, touch->stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD), at % CHUNK,
                         (unsigned)cuw_min(access->bytes, CHUNK - at % CHUNK)});
    }
    unlock(&in);
}

bool cuw_cells_forget(cuw_cells *cells, cuw_cells_room *room, uintptr_t address, size_t bytes) {
    enum { UNIT = 1 << WIDEST_SHIFT };
    visit in = {cells, .room = room, .needs_locks = true};
    chunk *own = NULL;
    for (uintptr_t at = address; at < address + bytes && (own = open_chunk(&in, at)); at += UNIT) {
        WRITE(in.leaf->settled[at % LEAF / 64], 0);
        CUW_EACH_LANE (class, READ(own->classes))
            for (int slot = 0; slot < 2; slot++) {
                plane stamped = READ(own->planes[class][slot]);
                for (unsigned i = 0; stamped && i < UNIT; i += 1U << shift_of(stamped))
                    WRITE(stamps_of(stamped)[(at % CHUNK + i) >> shift_of(stamped)], 0);
            }
    }
    unlock(&in);
    return own || !bytes;
}
