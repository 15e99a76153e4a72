/* The cheap way to remember an access. In most kernels each thread has elements of its own, and the
 * lanes of a warp use evenly spaced elements. Such a row of lanes is kept as one record in its
 * chunk. A new row cannot race with a record if their bytes do not overlap, if both only read, if a
 * barrier lies between them, or if every element that they share belongs to the same thread in
 * both. In any other case the row is left to cells.c, which expands the chunk and compares it cell
 * by cell. */
#include "checkers/race/cells/planes.h"
#include "checkers/race/cells/rows.h"

enum { MOST_ROWS = 8, LONGEST_STRIDE = 128, FIRST_CAPACITY = 4, GROWTH = 3, MOST_RECORDS = 36 };

CUW_INLINE unsigned lane_of(const record *row) {
    return cuw_stamp_thread(row->stamp) % CUW_LANES;
}

CUW_INLINE uint32_t lanes_of(const record *row) {
    return cuw_consecutive_lanes(lane_of(row), row->count);
}

/* Tells whether two rows have the same threads, time and elements. */
CUW_INLINE bool is_repeat(const record *old, const record *fresh) {
    return old->from == fresh->from && !((old->stamp ^ fresh->stamp) >> CUW_STAMP_THREAD) &&
           old->count == fresh->count && old->to == fresh->to && old->bytes == fresh->bytes;
}

static bool is_behind_barrier(const cuw_warp_order *order, const record *old, bool is_same_warp) {
    return old->stamp - order->first < order->count ||
           (is_same_warp && old->stamp < order->warp_end);
}

/* Marks the lanes of an earlier store whose values the new one is about to change. */
static void mark_outdated(const cuw_warp_access *access, record *old, uint32_t lanes) {
    CUW_EACH_LANE (lane, lanes_of(old) & lanes & ~old->outdated)
        old->outdated |= (uint32_t)!cuw_stores_same_value(access, lane, 0, access->bytes) << lane;
}

/* Tells whether two rows can both stay records, given that one of them writes and that their ranges
 * overlap. If each lane overwrites its own element, this also marks `old` as outdated. */
CUW_INLINE bool is_harmless(const visit *in, record *old, const record *fresh) {
    bool is_same_warp = !(((old->stamp ^ fresh->stamp) & in->order.agent_bits) >> CUW_STAMP_WARP),
         both_write = old->class && fresh->class;
    /* The offset of a lane's new element from the same lane's old element. */
    int stride = fresh->stride,
        shift = fresh->from - old->from - ((int)lane_of(fresh) - (int)lane_of(old)) * stride;
    if (!is_same_warp || old->stride != stride || !stride || shift + fresh->bytes > stride ||
        old->bytes - shift > stride)
        return !both_write && is_behind_barrier(&in->order, old, is_same_warp);
    if (!both_write || shift >= old->bytes || -shift >= fresh->bytes)
        return true;
    /* The values of an asynchronous copy are not known. */
    if (shift || old->bytes != fresh->bytes || !in->touch->access->values)
        return false;
    mark_outdated(in->touch->access, old, lanes_of(fresh));
    return true;
}

/* Enlarges the chunk's list of records. An array of structs needs a record for each member, so its
 * list goes from the first capacity straight to the largest. */
static bool grow(const visit *in, chunk *own, bool has_structs) {
    size_t capacity = own->record_capacity ? (size_t)GROWTH * own->record_capacity : FIRST_CAPACITY;
    if (has_structs && own->record_capacity == FIRST_CAPACITY)
        capacity = MOST_RECORDS;
    record *larger = capacity <= MOST_RECORDS
                         ? cuw_cells_allocate(in->cells, in->room, capacity * sizeof *larger)
                         : NULL;
    if (!larger)
        return false;
    for (size_t i = 0; i < own->record_count; i++)
        larger[i] = own->records[i];
    own->records = larger;
    own->record_capacity = (uint8_t)capacity;
    return true;
}

/* Returns false if the row must go into the planes instead. */
CUW_INLINE bool add_to_chunk(const visit *in, chunk *own, const record *fresh) {
    CUW_ASSERT(!in->needs_locks || in->locked == own);
    CUW_ASSERT(own->record_count <= own->record_capacity);
    size_t count = own->record_count;
    bool may_conflict = fresh->class || READ(own->classes) >> CUW_CLASS_WRITES, is_known = false;
    for (size_t i = may_conflict || !count ? 0 : count - 1; i < count; i++) {
        record *old = &own->records[i];
        if (old->from >= fresh->to || old->to <= fresh->from)
            continue;
        is_known |= old->class == fresh->class && is_repeat(old, fresh);
        if (old->class | fresh->class && !is_harmless(in, old, fresh))
            return false;
    }
    if (is_known)
        return true;
    if (count == own->record_capacity && !grow(in, own, fresh->stride >= 4 * fresh->bytes))
        return false;
    own->records[own->record_count++] = *fresh;
    if (!(READ(own->classes) >> fresh->class & 1))
        add_class(in, own, fresh->class);
    return true;
}

/* Returns the stride between the lanes' addresses. Sets *joined to the lanes whose address is one
 * stride past that of the previous lane. */
static unsigned find_stride(const cuw_warp_access *access, uint32_t lanes, uint32_t *joined) {
    uint32_t neighbours = lanes & lanes << 1;
    if ((*joined = access->follows & neighbours) || !neighbours)
        return access->bytes;
    if (access->repeats & neighbours) {
        *joined = access->values ? 0 : access->repeats & neighbours;
        return *joined ? 0 : access->bytes;
    }
    const uint64_t *second = &access->addresses[__builtin_ctz(neighbours)];
    uint64_t stride = second[0] - second[-1];
    if (stride > LONGEST_STRIDE || stride < access->bytes)
        return access->bytes;
    *joined = cuw_lanes_at_stride(access->addresses, stride) & neighbours;
    return (unsigned)stride;
}

/* Carries out the row's store. Another worker must find these values in memory as soon as it can
 * see the record. */
CUW_INLINE void store_row(const cuw_warp_access *access, const record *row) {
    if (row->stride == row->bytes && row->bytes >= sizeof(uint32_t))
        memcpy((void *)(access->hosts[lane_of(row)] + access->offset),
               (const char *)access->values + (size_t)lane_of(row) * row->bytes,
               row->to - row->from);
    else
        store(access, lanes_of(row));
}

uint32_t cuw_records_add(visit *in, uint32_t lanes) {
    const cuw_warp_access *access = in->touch->access;
    const cuw_block_order *order = in->order.order;
    uint32_t joined,
        left = 0, block_age = order->now - order->block_time,
        warp_age = (uint32_t)cuw_min(order->now - order->warp_times[access->warp], block_age);
    unsigned stride = find_stride(access, lanes, &joined);
    if (cuw_count_lanes(lanes & ~joined) > MOST_ROWS || block_age > UINT16_MAX)
        return lanes;
    for (uint32_t rest = lanes; rest;) {
        uint32_t lane = (uint32_t)__builtin_ctz(rest), count = cuw_row_length(joined, lane);
        uintptr_t at = access->addresses[lane] + in->base;
        unsigned from = at % CHUNK;
        if (from + (count - 1) * stride >= CHUNK)
            count = (CHUNK - from + stride - 1) / stride;
        record fresh = {in->touch->stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD),
                        0,
                        (uint16_t)from,
                        (uint16_t)(from + (count - 1) * stride + access->bytes),
                        (uint16_t)block_age,
                        (uint16_t)warp_age,
                        (uint8_t)stride,
                        (uint8_t)count,
                        (uint8_t)access->bytes,
                        (uint8_t)in->class};
        uint32_t row = cuw_consecutive_lanes(lane, count);
        chunk *own = chunk_of(in, at);
        rest &= ~row;
        if (own && !READ(own->is_expanded))
            lock(in, own);
        if (!own || READ(own->is_expanded) || !add_to_chunk(in, own, &fresh))
            left |= row;
        else if (access->values && in->needs_locks)
            store_row(access, &fresh);
    }
    if (access->values && left)
        store(access, lanes & ~left);
    return left;
}
