/* Arrays that have a host and a device side, and which side is newer.
 *
 * The host side is cut into parts of whole pages. A closed part is protected: against reads if a
 * kernel has written some of it, and otherwise against writes. The first write opens it, and takes
 * a snapshot, against which the host's changes show by the byte. */
#ifndef CUW_CHECKERS_STALE_PAIRS_H
#define CUW_CHECKERS_STALE_PAIRS_H

#include "base/access.h"

enum { CUW_PAIR_PARTS = 64, CUW_MOST_PAIRS = 1024 };

typedef struct {
    int protection;
    bool is_open;
    bool is_hosts;    /* open because the host has written it, and not only for a transfer */
    bool is_in_doubt; /* the host has written it while the device side was newer */
    bool is_blind;    /* it stays open, and nothing is said of it */
    bool
        is_unrelated; /* the device side may have changed unseen, so the host's need not be newer */
    bool has_newer;   /* some of its bits in `newer` may be set */
    int loans;        /* it stays open while others may use its pages at any time */
    int calls;        /* copies of it that have yet to return */
    cuw_epoch transfer;          /* that may still use it; or zero */
    size_t arrives, arrives_end; /* the bytes that transfers may still write */
    cuw_access opened_by, written_by;
} cuw_pair_part;

typedef struct cuw_pair {
    struct cuw_pair *next;
    uintptr_t host, device; /* the second is 0 once it is freed */
    size_t bytes, part_bytes;
    cuw_block block;                 /* of the device side */
    bool is_given, may_be_stored_in; /* by the launch that is being made */
    bool has_gaps;                   /* a stale use may have been missed */
    char *snapshot;
    uint8_t *newer; /* a bit for each byte that a kernel has written */
    cuw_pair_part parts[CUW_PAIR_PARTS];
} cuw_pair;

/* Some bytes of one part, as offsets in the pair. */
typedef struct {
    cuw_pair *pair;
    cuw_pair_part *part;
    size_t from, to;
} cuw_pair_piece;

/* A use of the older side. It has no block if there is none. */
typedef struct {
    cuw_block block;
    uintptr_t address; /* on the device side */
    cuw_access newer;
} cuw_stale_use;

/* The host's bytes start at a page, and the rest of their last page is theirs. Pairs that share a
 * byte with the new one end. False if there is no room. */
bool cuw_pairs_add(uintptr_t host, uintptr_t device, size_t bytes, const cuw_block *block);
/* The memory, on either side, is being freed. What is known of the host side outlasts the other. */
void cuw_pairs_freed(uintptr_t start, size_t bytes);

/* These three are safe in a signal handler. The first takes no lock, and may say yes in error. */
CUW_SHARED bool cuw_pairs_may_hold(uintptr_t start, size_t bytes);
CUW_SHARED bool cuw_pairs_any(void);
/* Lets host code make an access. Returns whether a protection has changed since this thread last
 * asked, and so may explain a fault. */
bool cuw_pairs_touch(const cuw_access *access, cuw_stale_use *found);
/* Ends what an access that outlives its call has begun. */
void cuw_pairs_end_loan(const cuw_region *region);

/* The rest needs CUW_LOCK_WATCH. */
extern cuw_pair *cuw_pairs;
/* NOLINTBEGIN(bugprone-macro-parentheses): they declare the names */
#define CUW_EACH_PAIR(pair) for (cuw_pair *pair = cuw_pairs; pair; pair = pair->next)

/* Steps through the pieces of the pair that lie in [start, start + bytes) of a side. `piece` starts
 * with its pair alone. */
bool cuw_pair_next(cuw_pair_piece *piece, uintptr_t side, uintptr_t start, size_t bytes);
#define CUW_EACH_PIECE(piece, of, side, start, bytes) \
    for (cuw_pair_piece piece = {of}; cuw_pair_next(&(piece), side, start, bytes);)
/* NOLINTEND(bugprone-macro-parentheses) */
typedef void cuw_piece_function(const cuw_pair_piece *piece, cuw_stale_use *found);

/* Counts the pair, once, as one in which a stale use may have been missed. */
void cuw_pair_note_gap(cuw_pair *pair);
void cuw_pair_open(const cuw_pair_piece *piece, const cuw_access *by);
/* Closes the part, if no transfer uses it and the host has no change there. */
void cuw_pair_settle(const cuw_pair_piece *piece);
void cuw_pair_set_newer(const cuw_pair_piece *piece, bool is_newer);
void cuw_pair_make_unrelated(const cuw_pair_piece *piece);
void cuw_pair_go_blind(const cuw_pair_piece *piece);
/* The host's bytes no longer count as changed. */
void cuw_pair_accept(const cuw_pair_piece *piece);

/* These set `found`, unless it is set, if the device side or the host side is newer in some byte.
 */
void cuw_pair_find_written(const cuw_pair_piece *piece, cuw_stale_use *found);
void cuw_pair_find_changed(const cuw_pair_piece *piece, cuw_stale_use *found);

#endif
