/* A launch's memory of who has touched each byte of a space.
 *
 * For each class of access, a byte has two stamps. A new one replaces one that it follows. Of three
 * that nothing orders, the two that lie furthest apart stay, so that no barrier can put both behind
 * a thread and not the third. Each class has cells as wide as its accesses, made when first needed.
 * planes.h has the layout.
 */
#ifndef CUW_CHECKERS_RACE_CELLS_CELLS_H
#define CUW_CHECKERS_RACE_CELLS_CELLS_H

#include "checkers/race/kernel/idioms.h"
#include "checkers/race/kernel/order.h"
#include <string.h>

typedef struct cuw_cells cuw_cells;

/* For shared memory of that size, which one thread uses; or for global memory if it is 0. */
cuw_cells *cuw_cells_create(size_t shared_bytes, unsigned block_shift);
void cuw_cells_destroy(cuw_cells *cells);

/* Whether those bytes of a lane's store are what memory already holds. */
static inline bool cuw_stores_same_value(const cuw_warp_access *access, uint32_t lane,
                                         unsigned within, unsigned bytes) {
    const char *value = access->bytes == 8 ? (const void *)&access->values->wide[lane]
                                           : &access->values->narrow[lane],
               *held = (const char *)access->hosts[lane] + access->offset;
    return bytes == 8   ? !memcmp(value, held, 8)
           : bytes == 4 ? !memcmp(value + within, held + within, 4)
           : bytes == 1 ? value[within] == held[within]
                        : !memcmp(value + within, held + within, bytes);
}

/* Some of the cells' memory that one block has set aside, so that it seldom needs their lock. It is
 * zeroed at first. */
typedef struct {
    char *next;
    size_t bytes;
} cuw_cells_room;

typedef struct cuw_touch {
    const cuw_warp_access *access;
    const cuw_role *role;
    cuw_cells_room *room;
    cuw_warp_order order;
    cuw_stamp stamp; /* of lane 0 */
    /* Nothing orders the lane's access to these bytes after an earlier one that may conflict. They
     * still hold what they did, and `within` is their offset in the access. */
    void (*meets)(struct cuw_touch *self, uint32_t lane, cuw_stamp earlier, unsigned within,
                  unsigned bytes);
} cuw_touch;

/* Compares the access of some lanes with the earlier ones, and remembers it. A store is also
 * carried out, so that the next finds its value. False if memory has run out. */
bool cuw_cells_touch(cuw_cells *cells, cuw_touch *touch, uint32_t lanes);

/* Calls `meets` for the writes to global memory that are ordered before the access. A load through
 * the read-only cache may miss those too. */
void cuw_cells_find_writes(cuw_cells *cells, cuw_touch *touch);

/* Forgets the accesses to global memory of whole 16-byte units. False if memory has run out. */
bool cuw_cells_forget(cuw_cells *cells, cuw_cells_room *room, uintptr_t address, size_t bytes);

/* These note aligned weak reads of global memory that the launch cannot write, which only its
 * footprint needs. False if memory has run out. */
bool cuw_cells_add_range(cuw_cells *cells, cuw_reader reader, uint64_t from, uint64_t to);
bool cuw_cells_add_lanes(cuw_cells *cells, cuw_reader reader, const uint64_t *addresses,
                         uint32_t lanes, unsigned bytes);

/* Of global memory. The caller frees them, and sets their strengths. False if memory has run out.
 */
bool cuw_cells_extents(cuw_cells *cells, cuw_extents classes[CUW_CLASSES]);

#endif
