#include "device/sim/storage.h"
#include "base/heap.h"
#include "base/options.h"
#include "device/jobs.h"
#include "device/pattern.h"
#include "ptx/execute/shadow.h"
#include "report/severities.h"
#include <sys/mman.h>

#define TILE (64 * CUW_KIB)
#define GAP (2 * CUW_MIB)

struct cuw_storage {
    char *bytes;
    size_t size;
    struct cuw_storage *next; /* among the destroyed */
    bool *written;            /* each tile; if not, it holds its word throughout */
    uint32_t words[];
};

/* While kernels run, bytes that were opened stay mapped, and stay the tile's contents. */
static int holders;
static cuw_storage *destroyed;

cuw_storage *cuw_storage_create(size_t bytes) {
    size_t size = cuw_round_up(bytes, TILE);
    char *mapped =
        mmap(NULL, 2 * (size + GAP), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    cuw_storage *storage =
        cuw_heap_alloc(sizeof *storage + size / TILE * (sizeof(uint32_t) + sizeof(bool)));
    if (!storage || mprotect(mapped, size, PROT_READ | PROT_WRITE)) {
        munmap(mapped, 2 * (size + GAP));
        cuw_heap_free(storage);
        return NULL;
    }
    storage->bytes = mapped;
    storage->size = size;
    storage->written = (bool *)(storage->words + size / TILE);
    return storage;
}

void cuw_storage_hold(int change) {
    holders += change;
    for (cuw_storage *storage; !holders && (storage = destroyed); cuw_heap_free(storage)) {
        destroyed = storage->next;
        munmap(storage->bytes, storage->size);
    }
}

bool cuw_sim_follows_undefined(void) {
    return cuw_options.cpu && cuw_options.fill && cuw_severities_is_on(CUW_KIND_UNINITIALIZED);
}

void cuw_storage_destroy(cuw_storage *storage) {
    if (cuw_sim_follows_undefined())
        cuw_shadow_set((uintptr_t)storage->bytes, storage->size, false);
    if (holders)
        madvise(storage->bytes, storage->size, MADV_DONTNEED);
    LL_PREPEND(destroyed, storage);
    cuw_storage_hold(0);
}

void cuw_storage_release(uintptr_t base, size_t bytes) {
    munmap((void *)(base - GAP), cuw_round_up(bytes, TILE) + 2 * GAP);
}

void cuw_storage_reserve(cuw_reserved_by reason, uintptr_t base, size_t bytes) {
    cuw_reserved_add(reason, base - GAP, cuw_round_up(bytes, TILE) + 2 * GAP);
}

uintptr_t cuw_storage_base(const cuw_storage *storage) {
    return (uintptr_t)storage->bytes + storage->size + GAP;
}

uintptr_t cuw_storage_host(const cuw_storage *storage, uintptr_t address) {
    return (uintptr_t)storage->bytes + (address - cuw_storage_base(storage));
}

/* The part of a range that lies in one tile. */
typedef struct {
    size_t offset, bytes, done;
} piece;

static bool next_piece(const cuw_storage *storage, uintptr_t address, size_t bytes, piece *part) {
    part->done += part->bytes;
    part->offset = address - cuw_storage_base(storage) + part->done;
    part->bytes = cuw_min(bytes - part->done, TILE - part->offset % TILE);
    return part->bytes != 0;
}

static char *writable(cuw_storage *storage, const piece *part) {
    size_t tile = part->offset / TILE;
    if (!storage->written[tile] && storage->words[tile] && part->bytes < TILE)
        cuw_pattern_fill(storage->bytes + tile * TILE, 0, storage->words[tile], TILE);
    storage->written[tile] = true;
    return storage->bytes + part->offset;
}

bool cuw_storage_tile(const cuw_storage *storage, uintptr_t address, size_t *bytes,
                      uint32_t *word) {
    piece part = {0};
    next_piece(storage, address, *bytes, &part);
    *bytes = part.bytes;
    *word = storage->words[part.offset / TILE];
    return !storage->written[part.offset / TILE];
}

unsigned char *cuw_storage_open(cuw_storage *storage, uintptr_t address) {
    return (unsigned char *)writable(storage,
                                     &(piece){.offset = address - cuw_storage_base(storage)});
}

void *cuw_storage_open_around(cuw_storage *storage, uintptr_t address, size_t bytes,
                              uintptr_t *from, uintptr_t *to) {
    uintptr_t base = cuw_storage_base(storage);
    for (piece part = {0}; next_piece(storage, address, bytes, &part);)
        writable(storage, &(piece){.offset = part.offset});
    size_t first = (*from - base) / TILE, own = (address - base) / TILE,
           last = (*to - 1 - base) / TILE;
    const bool *below = memrchr(storage->written + first, false, own - first),
               *above = memchr(storage->written + own, false, last + 1 - own);
    *from = below ? base + (size_t)(below + 1 - storage->written) * TILE : *from;
    *to = above ? base + (size_t)(above - storage->written) * TILE : *to;
    return storage->bytes + (address - base);
}

void cuw_storage_read(const cuw_storage *storage, uintptr_t address, void *into, size_t bytes) {
    for (piece part = {0}; next_piece(storage, address, bytes, &part);) {
        if (storage->written[part.offset / TILE])
            memcpy((char *)into + part.done, storage->bytes + part.offset, part.bytes);
        else
            cuw_pattern_fill((char *)into + part.done, part.offset,
                             storage->words[part.offset / TILE], part.bytes);
    }
}

void cuw_storage_written(const cuw_storage *storage, uintptr_t address, size_t bytes) {
    if (cuw_sim_follows_undefined())
        cuw_shadow_set(cuw_storage_host(storage, address), bytes, false);
}

void cuw_storage_write(cuw_storage *storage, uintptr_t address, const void *from, size_t bytes) {
    for (piece part = {0}; next_piece(storage, address, bytes, &part);)
        memcpy(writable(storage, &part), (const char *)from + part.done, part.bytes);
    cuw_storage_written(storage, address, bytes);
}

void cuw_storage_fill(cuw_storage *storage, uintptr_t address, uint32_t word, size_t bytes) {
    if (cuw_sim_follows_undefined())
        cuw_shadow_set(cuw_storage_host(storage, address), bytes, word == CUW_WORD_UNWRITTEN);
    for (piece part = {0}; next_piece(storage, address, bytes, &part);) {
        size_t tile = part.offset / TILE;
        if (!storage->written[tile] && storage->words[tile] == word)
            continue;
        if (part.bytes < TILE || (holders && storage->written[tile])) {
            cuw_pattern_fill(writable(storage, &part), part.offset, word, part.bytes);
            continue;
        }
        if (storage->written[tile])
            madvise(storage->bytes + part.offset, TILE, MADV_DONTNEED);
        storage->written[tile] = false;
        storage->words[tile] = word;
    }
}
