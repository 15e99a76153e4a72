/* Allocates the shadow memory. It is kept for later launches, which would otherwise spend their
 * time on page faults and on zeroing it. */
#include "checkers/race/cells/planes.h"
#include "base/heap.h"
#include "base/threads/inner_locks.h"
#include "device/sim/await.h"

enum { SLAB = 1 << 17, ROOM = 1 << 13 };

typedef struct slab {
    struct slab *next;
    _Alignas(16) char bytes[SLAB];
} slab;

static slab *spare_slabs;
static cuw_cells *spare_cells; /* Unused shadows of global memory, which keep their tree nodes. */
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

static cuw_cells *take_spare_cells(void) {
    cuw_inner_lock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    cuw_cells *taken = spare_cells;
    spare_cells = taken ? taken->next : NULL;
    cuw_inner_unlock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    return taken;
}

cuw_cells *cuw_cells_create(size_t shared_bytes, unsigned block_shift) {
    size_t count = shared_bytes ? shared_bytes / CHUNK + 1 : 0;
    cuw_cells *cells = count ? NULL : take_spare_cells();
    if (!cells && !(cells = cuw_heap_alloc(sizeof *cells + count * sizeof(chunk))))
        return NULL;
    pthread_mutex_init(&cells->lock, NULL);
    cells->shared_count = count;
    cells->block_shift = block_shift;
    return cells;
}

static void clear_chunk(leaf *used, size_t index) {
    chunk *own = &used->chunks[index];
    if (READ(own->is_expanded) || READ(used->has_readers)) {
        memset(&used->settled[index * WORDS_IN_CHUNK], 0, WORDS_IN_CHUNK * sizeof *used->settled);
        memset(&used->readers[index * WORDS_IN_CHUNK], 0, WORDS_IN_CHUNK * sizeof *used->readers);
    }
    if (READ(own->is_expanded))
        memset(own->planes, 0, sizeof own->planes);
    if (READ(own->classes) || READ(own->is_expanded) || own->records)
        memset(own, 0, offsetof(chunk, planes));
}

static void clear_leaf(cuw_cells *cells, leaf *used) {
    void *_Atomic *siblings = node_of(cells, used->start, LEVELS - 1);
    WRITE(siblings[used->start / LEAF % FAN], NULL);
    for (size_t half = 0; half < CUW_COUNT(used->used_chunks); half++)
        for (uint64_t rest = READ(used->used_chunks[half]); rest; rest &= rest - 1)
            clear_chunk(used, half * 64 + (size_t)__builtin_ctzll(rest));
    memset(used->whole_readers, 0, sizeof used->whole_readers);
    WRITE(used->has_readers, false);
    WRITE(used->has_whole_readers, false);
    memset(used->used_chunks, 0, sizeof used->used_chunks);
}

void cuw_cells_destroy(cuw_cells *cells) {
    if (!cells)
        return;
    for (leaf *used; (used = cells->leaves);) {
        cells->leaves = used->next;
        clear_leaf(cells, used);
        LL_PREPEND(cells->spare_leaves, used);
    }
    cuw_inner_lock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    LL_CONCAT(cells->slabs, spare_slabs);
    spare_slabs = cells->slabs;
    cells->slabs = NULL;
    cells->room = 0;
    if (cells->shared_count)
        cuw_heap_free(cells);
    else
        LL_PREPEND(spare_cells, cells);
    cuw_inner_unlock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
}

static slab *take_slab(void) {
    cuw_inner_lock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    slab *taken = spare_slabs;
    spare_slabs = taken ? taken->next : NULL;
    cuw_inner_unlock(&spare_lock, CUW_INNER_RACE_FREE_LISTS);
    return taken ? taken : cuw_heap_alloc(sizeof *taken);
}

static void refill(cuw_cells *cells, cuw_cells_room *room) {
    cuw_inner_lock(&cells->lock, CUW_INNER_RACE_CELLS);
    slab *added = cells->room ? NULL : take_slab();
    if (added) {
        LL_PREPEND(cells->slabs, added);
        cells->room = SLAB;
    }
    if (cells->room) {
        *room = (cuw_cells_room){cells->slabs->bytes + SLAB - cells->room, ROOM};
        cells->room -= ROOM;
    }
    cuw_inner_unlock(&cells->lock, CUW_INNER_RACE_CELLS);
}

void *cuw_cells_allocate(cuw_cells *cells, cuw_cells_room *room, size_t bytes) {
    CUW_ASSERT(bytes <= ROOM && bytes % sizeof(cuw_stamp) == 0);
    if (room->bytes < bytes)
        refill(cells, room);
    if (room->bytes < bytes)
        return NULL;
    room->bytes -= bytes;
    room->next += bytes;
    return room->next - bytes;
}

static leaf *add_leaf(cuw_cells *cells, uintptr_t address) {
    leaf *added = cells->spare_leaves;
    if (added)
        cells->spare_leaves = added->next;
    else if (!(added = cuw_heap_alloc(sizeof *added)))
        return NULL;
    added->start = cuw_round_down(address, LEAF);
    LL_PREPEND(cells->leaves, added);
    cuw_sim_note_progress();
    return added;
}

void *cuw_cells_add_node(cuw_cells *cells, void *_Atomic *link, bool is_leaf, uintptr_t address) {
    cuw_inner_lock(&cells->lock, CUW_INNER_RACE_CELLS);
    void *node = *link;
    if (!node)
        *link = node = is_leaf ? add_leaf(cells, address) : cuw_heap_alloc(FAN * sizeof(void *));
    cuw_inner_unlock(&cells->lock, CUW_INNER_RACE_CELLS);
    return node;
}

bool cuw_cells_refine(cuw_cells *cells, cuw_cells_room *room, _Atomic plane *link, unsigned shift) {
    plane old = *link;
    if (old && shift_of(old) <= shift)
        return true;
    size_t count = (size_t)CHUNK >> shift;
    _Atomic cuw_stamp *stamps = cuw_cells_allocate(cells, room, count * sizeof *stamps);
    if (!stamps)
        return false;
    memset(stamps, 0, old ? 0 : count * sizeof *stamps);
    for (size_t i = 0; old && i < count; i++)
        WRITE(stamps[i], READ(stamps_of(old)[i >> (shift_of(old) - shift)]));
    atomic_store_explicit(link, (plane)stamps + shift, memory_order_release);
    return true;
}
