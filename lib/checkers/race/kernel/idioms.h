/* Decides which unordered accesses of a kernel are a known way of synchronising, and so no race.
 *
 * An instruction alone does not tell. A volatile load is a poll if its value decides what the
 * thread does next, and an ordinary read of data if the thread only computes with it. So each site
 * gets a role, from its instruction and from the uses of its value, and pairs of roles are judged.
 */
#ifndef CUW_CHECKERS_RACE_KERNEL_IDIOMS_H
#define CUW_CHECKERS_RACE_KERNEL_IDIOMS_H

#include "core/kernels/footprint.h"
#include "ptx/uses.h"

/* Within a launch, accesses have the footprint's classes and one more. It is for the strong writes
 * that race with some other strong accesses: volatile stores, and atomics of block scope. */
enum { CUW_CLASS_LIMITED = CUW_CLASSES, CUW_CELL_CLASSES };

typedef struct {
    const cuw_check_site *site;
    uint8_t class;
    uint8_t rivals;       /* It has a bit for each class that the access is compared with. */
    bool is_data;         /* It is neither an atomic operation nor a poll. */
    bool is_observed;     /* It is strong, and the thread uses the value that it reads. */
    bool is_block_scoped; /* It is atomic only within its block, but in global memory. */
    bool precedes_swap;   /* It is a plain read that a later compare-and-swap checks. */
    bool is_tried;        /* It is a volatile read of a guess, which an atomic operation tries. */
    bool stores_data;     /* It is a volatile store of a loaded value, with no fence before it. */
    bool waits;           /* It is repeated until another thread changes the value. */
    bool takes_lock;      /* It is a compare-and-swap that is repeated until it succeeds. */
    /* After this access, the thread may use the same address in these ways with no fence. That is
     * how the thread that draws the last ticket reads the counter or resets it. */
    bool allows_write, allows_read;
} cuw_role;

cuw_role cuw_role_of(const cuw_check_site *site, unsigned uses, bool is_shared);

/* Tells whether two threads may use the same bytes in these roles with nothing to order them. */
bool cuw_roles_agree(const cuw_role *a, const cuw_role *b, bool share_block);

#endif
