/* Keeps the list of pairs, and opens and closes their parts. pairs.h describes the algorithm. */
#include "checkers/stale/pairs.h"
#include "base/locks.h"
#include "core/lent.h"
#include "report/summary.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

cuw_pair *cuw_pairs;
static size_t pair_count;
static uint64_t changes;                  /* Counts the changes of page protection. */
static _Atomic uintptr_t lowest, highest; /* The address range that encloses all host sides. */

static size_t whole_pages(size_t bytes) {
    return cuw_round_up(bytes, (size_t)getpagesize());
}

static size_t mapped_bytes(const cuw_pair *pair) {
    return whole_pages(pair->bytes) + whole_pages(pair->bytes / 8 + 1);
}

bool cuw_pair_next(cuw_pair_piece *piece, uintptr_t side, uintptr_t start, size_t bytes) {
    CUW_ASSERT_LOCKED(CUW_LOCK_WATCH);
    cuw_pair *pair = piece->pair;
    uintptr_t end = cuw_min(cuw_add(start, bytes), side + pair->bytes);
    piece->from = cuw_max(piece->to, start - cuw_min(start, side));
    if (!side || side + piece->from >= end)
        return false;
    size_t index = piece->from / pair->part_bytes;
    CUW_ASSERT(index < CUW_PAIR_PARTS);
    piece->part = &pair->parts[index];
    piece->to = cuw_min(end - side, (index + 1) * pair->part_bytes);
    return true;
}

static cuw_pair_piece whole_part(const cuw_pair_piece *piece) {
    cuw_pair *pair = piece->pair;
    size_t from = (size_t)(piece->part - pair->parts) * pair->part_bytes;
    return (cuw_pair_piece){pair, piece->part, from, cuw_min(from + pair->part_bytes, pair->bytes)};
}

static void protect(const cuw_pair_piece *piece, int protection) {
    CUW_ASSERT_LOCKED(CUW_LOCK_WATCH);
    cuw_pair_piece all = whole_part(piece);
    if (all.part->protection == protection)
        return;
    changes++;
    if (mprotect((void *)(all.pair->host + all.from), whole_pages(all.to - all.from), protection))
        all.part->is_blind = true;
    else
        all.part->protection = protection;
}

void cuw_pair_note_gap(cuw_pair *pair) {
    if (!pair->has_gaps)
        cuw_count(CUW_COUNT_PARTLY_WATCHED_PAIRS);
    pair->has_gaps = true;
}

void cuw_pair_accept(const cuw_pair_piece *piece) {
    if (piece->part->is_open && !piece->part->is_blind && !piece->part->arrives_end)
        memcpy(piece->pair->snapshot + piece->from, (const char *)piece->pair->host + piece->from,
               piece->to - piece->from);
}

void cuw_pair_open(const cuw_pair_piece *piece, const cuw_access *by) {
    if (piece->part->is_open)
        return;
    cuw_pair_piece all = whole_part(piece);
    /* Other threads must not write until the snapshot has been taken. */
    if (piece->part->protection == PROT_NONE)
        protect(piece, PROT_READ);
    piece->part->is_open = true;
    piece->part->opened_by = *by;
    cuw_pair_accept(&all);
    protect(piece, PROT_READ | PROT_WRITE);
}

static uint8_t bits_in(const cuw_pair_piece *piece, size_t index) {
    size_t low = cuw_max(piece->from, 8 * index) % 8, high = cuw_min(piece->to - 8 * index, 8);
    return (uint8_t)((1U << high) - (1U << low));
}

void cuw_pair_set_newer(const cuw_pair_piece *piece, bool is_newer) {
    uint8_t *bits = piece->pair->newer;
    if (!is_newer && !piece->part->has_newer)
        return;
    for (size_t i = piece->from / 8; 8 * i < piece->to; i++)
        bits[i] = is_newer ? bits[i] | bits_in(piece, i) : bits[i] & (uint8_t)~bits_in(piece, i);
    cuw_pair_piece all = whole_part(piece);
    piece->part->has_newer = is_newer || piece->from > all.from || piece->to < all.to;
}

void cuw_pair_make_unrelated(const cuw_pair_piece *piece) {
    piece->part->is_unrelated = true;
    cuw_pair_set_newer(piece, false);
}

void cuw_pair_stop_checking(const cuw_pair_piece *piece) {
    if (!piece->part->is_blind)
        cuw_count_unchecked("stale copies in host pages that a kernel or two streams use");
    piece->part->is_blind = true;
    cuw_pair_open(piece, &(cuw_access){0});
}

static bool has_changed(const cuw_pair_piece *piece) {
    return memcmp(piece->pair->snapshot + piece->from,
                  (const char *)piece->pair->host + piece->from, piece->to - piece->from) != 0;
}

/* Leaves the part open for the host. Its further writes raise no signal, so from here on no byte of
 * the host side is known to be stale. */
static void give_to_host(const cuw_pair_piece *piece) {
    cuw_pair_piece all = whole_part(piece);
    if (piece->part->has_newer)
        cuw_pair_note_gap(piece->pair);
    piece->part->is_written_by_host = true;
    piece->part->is_in_doubt |= piece->part->has_newer;
    cuw_pair_set_newer(&all, false);
}

static bool is_lent(const cuw_pair_piece *all) {
    uintptr_t start = all->pair->host + all->from;
    return cuw_lent_overlaps(start, start + whole_pages(all->to - all->from));
}

void cuw_pair_settle(const cuw_pair_piece *piece) {
    cuw_pair_part *part = piece->part;
    cuw_pair_piece all = whole_part(piece);
    if (part->calls || part->transfer.tick || part->is_blind)
        return;
    if (is_lent(&all) || (part->is_open && (part->loans || has_changed(&all)))) {
        cuw_pair_open(piece, &(cuw_access){0});
        give_to_host(piece);
        return;
    }
    part->is_open = part->is_written_by_host = false;
    protect(piece, part->has_newer ? PROT_NONE : PROT_READ);
}

static void set_found(const cuw_pair *pair, size_t offset, const cuw_access *newer,
                      cuw_stale_use *found) {
    *found = (cuw_stale_use){pair->block, pair->block.start + offset, *newer};
}

void cuw_pair_find_written(const cuw_pair_piece *piece, cuw_stale_use *found) {
    const cuw_pair_part *part = piece->part;
    if (!part->has_newer || part->is_written_by_host || part->is_blind || part->arrives_end ||
        (part->is_open && has_changed(piece)))
        return;
    for (size_t i = piece->from / 8; 8 * i < piece->to && !found->address; i++)
        if (piece->pair->newer[i] & bits_in(piece, i))
            set_found(piece->pair,
                      8 * i + (size_t)__builtin_ctz(piece->pair->newer[i] & bits_in(piece, i)),
                      &part->written_by, found);
}

void cuw_pair_find_changed(const cuw_pair_piece *piece, cuw_stale_use *found) {
    const cuw_pair_part *part = piece->part;
    if (part->is_written_by_host && part->is_unrelated)
        cuw_pair_note_gap(piece->pair);
    if (!part->is_open || part->is_unrelated || part->is_blind || part->arrives_end ||
        found->address || !has_changed(piece))
        return;
    size_t at = piece->from;
    while (at + 1 < piece->to && piece->pair->snapshot[at] == ((const char *)piece->pair->host)[at])
        at++;
    set_found(piece->pair, at, &part->opened_by, found);
}

static void note_bounds(void) {
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (const cuw_pair *pair = cuw_pairs; pair; pair = pair->next) {
        low = cuw_min(low, pair->host);
        high = cuw_max(high, pair->host + whole_pages(pair->bytes));
    }
    lowest = low;
    highest = high;
}

static bool shares_bytes(const cuw_pair *pair, uintptr_t side, uintptr_t start, size_t bytes) {
    return side && side < cuw_add(start, bytes) && start < side + pair->bytes;
}

static void end_pairs(uintptr_t start, size_t bytes, bool keeps_host_side) {
    cuw_pair *pair, *next;
    LL_FOREACH_SAFE (cuw_pairs, pair, next) {
        bool on_device = shares_bytes(pair, pair->device, start, bytes);
        pair->device = on_device ? 0 : pair->device;
        if (!shares_bytes(pair, pair->host, start, bytes) && (!on_device || keeps_host_side))
            continue;
        mprotect((void *)pair->host, whole_pages(pair->bytes), PROT_READ | PROT_WRITE);
        munmap(pair->snapshot, mapped_bytes(pair));
        changes++;
        pair_count--;
        LL_DELETE(cuw_pairs, pair);
        munmap(pair, sizeof *pair);
    }
    note_bounds();
}

void cuw_pairs_freed(uintptr_t start, size_t bytes) {
    if (!cuw_pairs_any())
        return;
    cuw_lock(CUW_LOCK_WATCH);
    end_pairs(start, bytes, true);
    cuw_unlock(CUW_LOCK_WATCH);
}

/* Maps zeroed pages without reserving swap, since most of them are never touched. */
static void *map(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

bool cuw_pairs_add(uintptr_t host, uintptr_t device, size_t bytes, const cuw_block *block) {
    cuw_lock(CUW_LOCK_WATCH);
    end_pairs(host, bytes, false);
    end_pairs(device, bytes, false);
    cuw_pair *pair = pair_count < CUW_MOST_PAIRS ? map(sizeof *pair) : NULL;
    if (pair) {
        pair->host = host, pair->device = device, pair->bytes = bytes;
        pair->part_bytes = whole_pages((bytes - 1) / CUW_PAIR_PARTS + 1);
        pair->block = *block;
        /* Reports need this address even after `pair->device` is cleared. */
        pair->block.start = device;
        pair->snapshot = map(mapped_bytes(pair));
    }
    bool is_added = pair && pair->snapshot;
    if (is_added) {
        pair->newer = (uint8_t *)pair->snapshot + whole_pages(bytes);
        LL_PREPEND(cuw_pairs, pair);
        pair_count++;
        note_bounds();
        CUW_EACH_PIECE (piece, pair, host, host, bytes) {
            piece.part->protection = PROT_READ | PROT_WRITE;
            cuw_pair_settle(&piece);
        }
    } else if (pair) {
        munmap(pair, sizeof *pair);
    }
    cuw_unlock(CUW_LOCK_WATCH);
    return is_added;
}

bool cuw_pairs_any(void) {
    return highest;
}

bool cuw_pairs_may_hold(uintptr_t start, size_t bytes) {
    return start < highest && cuw_add(start, bytes) > lowest;
}

static void touch(const cuw_pair_piece *piece, const cuw_access *access, cuw_stale_use *found) {
    if (access->does == CUW_READS)
        cuw_pair_find_written(piece, found);
    if (access->does == CUW_READS && !access->outlives_call) {
        /* Later reads of this part will raise no signal. */
        if (piece->part->has_newer && !found->address)
            cuw_pair_note_gap(piece->pair);
        if (!piece->part->is_open)
            protect(piece, PROT_READ);
        return;
    }
    cuw_pair_open(piece, access);
    piece->part->loans += access->outlives_call;
    give_to_host(piece);
}

bool cuw_pairs_touch(const cuw_access *access, cuw_stale_use *found) {
    static _Thread_local uint64_t seen;
    uintptr_t start = access->region.start;
    uint64_t before = seen;
    cuw_lock(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair) {
        uintptr_t end = pair->host + pair->bytes;
        bool in_last_page = start >= end && start < pair->host + whole_pages(pair->bytes);
        CUW_EACH_PIECE (piece, pair, pair->host, in_last_page ? end - 1 : start,
                        access->region.width)
            touch(&piece, access, in_last_page ? &(cuw_stale_use){0} : found);
    }
    seen = changes;
    cuw_unlock(CUW_LOCK_WATCH);
    return seen != before;
}

void cuw_pairs_end_loan(const cuw_region *region) {
    cuw_lock(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair)
        CUW_EACH_PIECE (piece, pair, pair->host, region->start, region->width) {
            piece.part->loans -= piece.part->loans > 0;
            cuw_pair_settle(&piece);
        }
    cuw_unlock(CUW_LOCK_WATCH);
}
