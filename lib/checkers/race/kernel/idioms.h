/* Decides which unordered accesses of a kernel are a known synchronisation idiom, and so no race.
 *
 * The instruction alone is not enough to decide. A volatile load is a poll if its value decides
 * what the thread does next, and an ordinary read of data if the thread only computes with it. So
 * each site gets a role, from its instruction and from the uses of its value, and the checker
 * judges pairs of roles. An access is "strong" if it is atomic or volatile, and "weak"
 * otherwise. */
#ifndef CUW_CHECKERS_RACE_KERNEL_IDIOMS_H
#define CUW_CHECKERS_RACE_KERNEL_IDIOMS_H

#include "core/kernels/footprint.h"
#include "ptx/uses.h"

/* Within a launch, accesses have the classes of footprint.h and one more. CUW_CLASS_LIMITED is for
 * strong writes that still race with some other strong accesses: volatile stores, and atomics of
 * block scope. */
enum { CUW_CLASS_LIMITED = CUW_CLASSES, CUW_CELL_CLASSES };

typedef struct {
    const cuw_check_site *site;
    uint8_t class;
    uint8_t rivals;       /* A bit for each class that the access is compared with. */
    bool is_data;         /* Neither an atomic operation nor a poll. */
    bool is_observed;     /* A strong access whose loaded value the thread uses. */
    bool is_block_scoped; /* An access to global memory that is atomic only within its block. */
    bool precedes_swap;   /* A plain read that a later compare-and-swap validates. */
    bool is_tried;        /* A volatile read of a guess, which an atomic operation then tries. */
    bool stores_data;     /* A volatile store of a loaded value, with no fence before it. */
    bool waits;           /* The access is repeated until another thread changes the value. */
    bool takes_lock;      /* A compare-and-swap that is repeated until it succeeds. */
    /* After this access, the thread may write or read the same address without a fence. For
     * example, the last thread to increment a counter may then read the counter or reset it. */
    bool allows_write, allows_read;
} cuw_role;

cuw_role cuw_role_of(const cuw_check_site *site, unsigned uses, bool is_shared);

/* Tells whether two threads may use the same bytes in these roles with nothing to order them. */
bool cuw_roles_agree(const cuw_role *a, const cuw_role *b, bool share_block);

#endif
