/* The rules that give each site a role, and that say which pairs of roles do not race. */
#include "checkers/race/kernel/idioms.h"

enum {
    WEAK_READ = 0,
    STRONG_READ = CUW_CLASS_STRONG,
    WEAK_WRITE = CUW_CLASS_WRITES,
    STRONG_WRITE = CUW_CLASS_STRONG | CUW_CLASS_WRITES,
    EVERY_CLASS = (1 << CUW_CELL_CLASSES) - 1,
    EVERY_WRITE = 1 << WEAK_WRITE | 1 << STRONG_WRITE | 1 << CUW_CLASS_LIMITED
};

/* For each class of access, the set of classes that it can race with. */
static const uint8_t rivals[CUW_CELL_CLASSES] = {
    [WEAK_READ] = EVERY_WRITE,
    [STRONG_READ] = 1 << WEAK_WRITE | 1 << CUW_CLASS_LIMITED,
    [WEAK_WRITE] = EVERY_CLASS,
    [STRONG_WRITE] = 1 << WEAK_READ | 1 << WEAK_WRITE | 1 << CUW_CLASS_LIMITED,
    [CUW_CLASS_LIMITED] = EVERY_CLASS};

/* Tells whether a loaded value is used as a flag. A value that decides a branch and is also stored
 * counts as data, as in a search for a maximum, unless the thread spins on it. */
static bool is_poll(unsigned uses) {
    return uses & CUW_USE_WAIT || (uses & CUW_USE_BRANCH && !(uses & CUW_USE_STORED));
}

cuw_role cuw_role_of(const cuw_check_site *site, unsigned uses, bool is_shared) {
    bool reads = site->effect == CUW_PTX_READS, is_volatile = site->strength == CUW_PTX_VOLATILE,
         swaps = site->strength == CUW_PTX_SWAPS;
    cuw_role role = {
        site,
        (uint8_t)cuw_class_of(site),
        .is_data = !site->strength || (is_volatile && !(reads && is_poll(uses))),
        .is_observed = site->strength && uses & CUW_USE_ANY,
        .is_block_scoped = site->strength && site->scope == CUW_PTX_BLOCK_SCOPE && !is_shared,
        .precedes_swap = !site->strength && uses & CUW_USE_BRANCH && uses & CUW_USE_BEFORE_SWAP,
        .is_tried = reads && is_volatile && uses & CUW_USE_TRIED,
        .stores_data = is_volatile && uses & CUW_USE_FOR_DATA,
        .waits = site->strength && !swaps && uses & CUW_USE_WAIT,
        .takes_lock = swaps && uses & CUW_USE_WAIT};
    if (reads && role.is_data)
        role.class = WEAK_READ;
    else if (!reads && (is_volatile || role.is_block_scoped))
        role.class = CUW_CLASS_LIMITED;
    role.rivals = reads && role.is_block_scoped ? EVERY_WRITE : rivals[role.class];
    /* The result of a compare-and-swap only says that this thread's own update has succeeded. */
    role.allows_write = !role.is_data && !swaps && uses & CUW_USE_BRANCH;
    role.allows_read = role.allows_write && uses & (reads ? CUW_USE_WAIT : CUW_USE_EQUALITY);
    return role;
}

/* Tells whether a volatile store sets a flag, or releases a lock, that the other access reads. If
 * the store passes on data without a fence, it signals only to a thread that spins on it. */
static bool signals_to(const cuw_role *store, const cuw_role *other) {
    return store->site->strength && store->site->effect == CUW_PTX_WRITES && !other->is_data &&
           (other->is_observed || other->site->effect == CUW_PTX_READS) &&
           (!store->stores_data || other->waits || other->site->strength != CUW_PTX_VOLATILE);
}

/* Tells whether the read is a guess that the other, atomic access validates. */
static bool is_checked_by(const cuw_role *read, const cuw_role *other) {
    return other->site->strength == CUW_PTX_SWAPS ? read->precedes_swap
                                                  : read->is_tried && other->allows_write;
}

bool cuw_roles_agree(const cuw_role *a, const cuw_role *b, bool share_block) {
    if (!share_block && (a->is_block_scoped || b->is_block_scoped))
        return false;
    return (!a->is_data && !b->is_data) || signals_to(a, b) || signals_to(b, a) ||
           is_checked_by(a, b) || is_checked_by(b, a);
}
