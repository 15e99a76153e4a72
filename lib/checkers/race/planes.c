#include "checkers/race/planes.h"
#include "base/heap.h"
#include "device/sim/await.h"

enum { SLAB = 1 << 17 };

typedef struct slab {
    struct slab *next;
    _Alignas(16) char bytes[SLAB];
} slab;

/* They are kept for later launches, which would otherwise spend their time in page faults. */
static slab *spare_slabs;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

cuw_cells *cuw_cells_create(size_t shared_bytes) {
    size_t count = shared_bytes ? shared_bytes / CHUNK + 1 : 0;
    cuw_cells *cells = cuw_heap_alloc(sizeof *cells + count * sizeof(chunk));
    if (cells) {
        pthread_mutex_init(&cells->lock, NULL);
        cells->shared_count = count;
    }
    return cells;
}

void cuw_cells_destroy(cuw_cells *cells) {
    if (!cells)
        return;
    pthread_mutex_lock(&spare_lock);
    LL_CONCAT(cells->slabs, spare_slabs);
    spare_slabs = cells->slabs;
    pthread_mutex_unlock(&spare_lock);
    cuw_heap_free(cells);
}

static slab *take_slab(void) {
    pthread_mutex_lock(&spare_lock);
    slab *taken = spare_slabs;
    spare_slabs = taken ? taken->next : NULL;
    pthread_mutex_unlock(&spare_lock);
    return taken ? taken : cuw_heap_alloc(sizeof *taken);
}

/* Zeroed, or null. */
static void *allocate(cuw_cells *cells, size_t bytes) {
    pthread_mutex_lock(&cells->lock);
    slab *added = cells->room < bytes ? take_slab() : NULL;
    if (added) {
        LL_PREPEND(cells->slabs, added);
        cells->room = SLAB;
    }
    char *found = cells->room < bytes ? NULL : cells->slabs->bytes + SLAB - cells->room;
    cells->room -= found ? bytes : 0;
    pthread_mutex_unlock(&cells->lock);
    return found ? memset(found, 0, bytes) : NULL;
}

/* The loser of a race for the link has wasted a little memory. */
void *cuw_cells_add_node(cuw_cells *cells, void *_Atomic *link, bool is_leaf, uintptr_t address) {
    void *added = allocate(cells, is_leaf ? sizeof(leaf) : FAN * sizeof(void *)), *found = NULL;
    if (added && is_leaf)
        ((leaf *)added)->start = cuw_round_down(address, LEAF);
    if (!added || !atomic_compare_exchange_strong(link, &found, added))
        return found;
    if (is_leaf) {
        cuw_sim_note_progress();
        pthread_mutex_lock(&cells->lock);
        LL_PREPEND(cells->leaves, (leaf *)added);
        pthread_mutex_unlock(&cells->lock);
    }
    return added;
}

bool cuw_cells_refine(cuw_cells *cells, _Atomic plane *link, unsigned shift) {
    plane old = *link;
    _Atomic cuw_stamp *stamps = allocate(cells, (CHUNK >> shift) * sizeof *stamps);
    for (size_t i = 0; stamps && old && i < (size_t)CHUNK >> shift; i++)
        WRITE(stamps[i], READ(stamps_of(old)[i >> (shift_of(old) - shift)]));
    if (stamps)
        atomic_store_explicit(link, (plane)stamps + shift, memory_order_release);
    return stamps;
}
