/* Tracks which side of a pair is newer. A pair is an array with a host copy and a device copy.
 *
 * The device side's changes are known from kernels' footprints, and are kept as one bit for each
 * byte. The host side's changes are found by page protection. The host side is divided into parts
 * of whole pages, each of which is closed or open. A closed part is protected: against all access
 * if a kernel has written some of it, and otherwise against writes. The host's first write faults,
 * which takes a snapshot of the part and opens it. Comparing with the snapshot later shows which
 * bytes the host has changed. A copy between the sides makes its bytes equal again, and a part with
 * no remaining changes is closed.
 *
 * A use is stale if it reads bytes whose other side is newer, or overwrites a newer side. */
#ifndef CUW_CHECKERS_STALE_PAIRS_H
#define CUW_CHECKERS_STALE_PAIRS_H

#include "base/access.h"

enum { CUW_PAIR_PARTS = 64, CUW_MOST_PAIRS = 1024 };

typedef struct {
    int protection;
    bool is_open;
    bool is_written_by_host; /* The part is open because the host has written it, not just for a
                                transfer. */
    bool is_in_doubt;        /* The host has written the part while the device side was newer. */
    bool is_blind;           /* The part is no longer checked, and stays open. */
    /* The device side may have changed unseen, so a changed host side need not be newer. */
    bool is_unrelated;
    bool has_newer; /* Some of the part's bits in `newer` may be set. */
    /* Users, such as MPI requests, that may touch the pages at any time. They keep the part
     * open. */
    int loans;
    int calls;                   /* Copy calls that use the part and have not returned yet. */
    cuw_epoch transfer;          /* The latest transfer that may still use the part, or zero. */
    size_t arrives, arrives_end; /* The offsets that unfinished transfers may still write. */
    cuw_access opened_by, written_by;
} cuw_pair_part;

typedef struct cuw_pair {
    struct cuw_pair *next;
    uintptr_t host, device; /* `device` is 0 once the device side has been freed. */
    size_t bytes, part_bytes;
    cuw_block block;                 /* The block of the device side. */
    bool is_given, may_be_stored_in; /* What the current launch may do with the device side. */
    bool has_gaps;                   /* A stale use may have been missed. */
    char *snapshot;
    uint8_t *newer; /* A bit for each byte that is newer on the device. */
    cuw_pair_part parts[CUW_PAIR_PARTS];
} cuw_pair;

/* A range of bytes within one part, as offsets in the pair. */
typedef struct {
    cuw_pair *pair;
    cuw_pair_part *part;
    size_t from, to;
} cuw_pair_piece;

/* A use of the stale side. `address` is 0 if none has been found. */
typedef struct {
    cuw_block block;
    uintptr_t address; /* The address on the device side. */
    cuw_access newer;
} cuw_stale_use;

/* Adds a pair, and ends the pairs that overlap it. The host side must start at a page boundary, and
 * have the rest of its last page to itself. Returns false if there is no room. */
bool cuw_pairs_add(uintptr_t host, uintptr_t device, size_t bytes, const cuw_block *block);
/* Notes that memory is being freed. Freeing a host side ends its pair. If only the device side is
 * freed, the host side stays watched. */
void cuw_pairs_freed(uintptr_t start, size_t bytes);

/* The next three are safe in a signal handler. The first takes no lock, and may return true for
 * memory that is in no pair. */
CUW_SHARED bool cuw_pairs_may_hold(uintptr_t start, size_t bytes);
CUW_SHARED bool cuw_pairs_any(void);
/* Records an access by host code, and lifts the protection that it needs. Returns whether any
 * protection has changed since this thread's last call, which may explain a fault. */
bool cuw_pairs_touch(const cuw_access *access, cuw_stale_use *found);
/* Ends the loan that cuw_pairs_touch began for an access with `outlives_call`. */
void cuw_pairs_end_loan(const cuw_region *region);

/* Everything below needs CUW_LOCK_WATCH. */
extern cuw_pair *cuw_pairs;
/* NOLINTBEGIN(bugprone-macro-parentheses): they declare the names */
#define CUW_EACH_PAIR(pair) for (cuw_pair *pair = cuw_pairs; pair; pair = pair->next)

/* Advances to the next piece that lies in [start, start + bytes). `side` is the pair's host or
 * device address; with 0 there are no pieces. At first, only `piece->pair` is set. */
bool cuw_pair_next(cuw_pair_piece *piece, uintptr_t side, uintptr_t start, size_t bytes);
#define CUW_EACH_PIECE(piece, of, side, start, bytes) \
    for (cuw_pair_piece piece = {of}; cuw_pair_next(&(piece), side, start, bytes);)
/* NOLINTEND(bugprone-macro-parentheses) */
typedef void cuw_piece_function(const cuw_pair_piece *piece, cuw_stale_use *found);

/* Counts the pair, once, as one in which a stale use may have been missed. */
void cuw_pair_note_gap(cuw_pair *pair);
/* Takes the part's snapshot and lifts its protection, unless the part is open already. */
void cuw_pair_open(const cuw_pair_piece *piece, const cuw_access *by);
/* Closes the part, if no transfer uses it and the host has not changed it. */
void cuw_pair_settle(const cuw_pair_piece *piece);
void cuw_pair_set_newer(const cuw_pair_piece *piece, bool is_newer);
void cuw_pair_make_unrelated(const cuw_pair_piece *piece);
/* Stops checking the part, and counts that. */
void cuw_pair_stop_checking(const cuw_pair_piece *piece);
/* Updates the snapshot, so that the piece's host bytes no longer count as changed. */
void cuw_pair_accept(const cuw_pair_piece *piece);

/* These look for a byte that is newer on the device side, and on the host side, respectively. They
 * set *found unless it is set already. */
void cuw_pair_find_written(const cuw_pair_piece *piece, cuw_stale_use *found);
void cuw_pair_find_changed(const cuw_pair_piece *piece, cuw_stale_use *found);

#endif
