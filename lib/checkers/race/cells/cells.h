/* The race checker's shadow memory: which threads of a launch have touched each byte.
 *
 * Accesses fall into classes (weak or strong, read or write; see idioms.h). For each class, a cell
 * of memory holds up to two stamps. A new stamp replaces a stamp that happens before it. If three
 * stamps are all unordered, the two whose threads lie furthest apart are kept (different blocks
 * before different warps), so that no barrier can order both of them and miss the third. Each class
 * has cells as wide as its narrowest access, which are allocated on first use. planes.h has the
 * layout. */
#ifndef CUW_CHECKERS_RACE_CELLS_CELLS_H
#define CUW_CHECKERS_RACE_CELLS_CELLS_H

#include "checkers/race/kernel/idioms.h"
#include "checkers/race/kernel/order.h"
#include <string.h>

typedef struct cuw_cells cuw_cells;

/* Creates the shadow for `shared_bytes` of shared memory, which only one worker may use, or for
 * global memory if that is 0. Returns null if memory has run out. */
cuw_cells *cuw_cells_create(size_t shared_bytes, unsigned block_shift);
void cuw_cells_destroy(cuw_cells *cells);

/* Tells whether memory already holds the values that the lane stores in these bytes of its
 * access. */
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

/* A private reserve of the shadow's storage for one block, so that allocating seldom needs the
 * lock. It must start as zero. */
typedef struct {
    char *next;
    size_t bytes;
} cuw_cells_room;

/* One warp's access, with all that is needed to check it. */
typedef struct cuw_touch {
    const cuw_warp_access *access;
    const cuw_role *role;
    cuw_cells_room *room;
    cuw_warp_order order;
    cuw_stamp stamp; /* The stamp of lane 0. */
    /* Is called for each earlier access that may conflict with the lane's and does not happen
     * before it. The two share `bytes` bytes at offset `within` of the lane's access, and those
     * bytes still hold their old values. */
    void (*meets)(struct cuw_touch *self, uint32_t lane, cuw_stamp earlier, unsigned within,
                  unsigned bytes);
} cuw_touch;

/* Compares the access of these lanes with the earlier accesses, and remembers it. A store is also
 * carried out, where needed, so that the next store can compare values. Returns false if memory has
 * run out. */
bool cuw_cells_touch(cuw_cells *cells, cuw_touch *touch, uint32_t lanes);

/* Calls `meets` for the writes to global memory that do happen before the access. A load through
 * the read-only cache may miss even those writes. */
void cuw_cells_find_writes(cuw_cells *cells, cuw_touch *touch);

/* Forgets all accesses to a range of global memory, in whole units of 16 bytes. Returns false if
 * memory has run out. */
bool cuw_cells_forget(cuw_cells *cells, cuw_cells_room *room, uintptr_t address, size_t bytes);

/* These two record aligned weak reads of global memory that the launch cannot write. Such reads
 * matter only for the footprint. Both return false if memory has run out. */
bool cuw_cells_add_range(cuw_cells *cells, cuw_reader reader, uint64_t from, uint64_t to);
bool cuw_cells_add_lanes(cuw_cells *cells, cuw_reader reader, const uint64_t *addresses,
                         uint32_t lanes, unsigned bytes);

/* Lists the global memory that each class has touched. The caller frees the lists, and sets the
 * extents' flags. Returns false if memory has run out. */
bool cuw_cells_extents(cuw_cells *cells, cuw_extents classes[CUW_CLASSES]);

#endif
