#include "device/sim/storage.h"
#include "base/heap.h"
#include "device/pattern.h"
#include <sys/mman.h>

#define TILE (64 * CUW_KIB)
#define GAP (2 * CUW_MIB)

typedef struct {
    uint32_t word;
    bool written; /* if not, the tile holds `word` throughout */
} tile;

struct cuw_storage {
    char *bytes;
    size_t size;
    tile tiles[];
};

cuw_storage *cuw_storage_create(size_t bytes) {
    size_t size = cuw_round_up(bytes, TILE);
    char *mapped =
        mmap(NULL, 2 * (size + GAP), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    cuw_storage *storage = cuw_heap_alloc(sizeof *storage + size / TILE * sizeof(tile));
    if (!storage || mprotect(mapped, size, PROT_READ | PROT_WRITE)) {
        munmap(mapped, 2 * (size + GAP));
        cuw_heap_free(storage);
        return NULL;
    }
    storage->bytes = mapped;
    storage->size = size;
    return storage;
}

void cuw_storage_destroy(cuw_storage *storage) {
    munmap(storage->bytes, storage->size);
    cuw_heap_free(storage);
}

void cuw_storage_release(uintptr_t base, size_t bytes) {
    munmap((void *)(base - GAP), cuw_round_up(bytes, TILE) + 2 * GAP);
}

uintptr_t cuw_storage_base(const cuw_storage *storage) {
    return (uintptr_t)storage->bytes + storage->size + GAP;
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
    tile *state = &storage->tiles[part->offset / TILE];
    if (!state->written && part->bytes < TILE)
        cuw_pattern_fill(storage->bytes + cuw_round_down(part->offset, TILE), 0, state->word, TILE);
    state->written = true;
    return storage->bytes + part->offset;
}

bool cuw_storage_tile(const cuw_storage *storage, uintptr_t address, size_t *bytes,
                      uint32_t *word) {
    piece part = {0};
    next_piece(storage, address, *bytes, &part);
    *bytes = part.bytes;
    *word = storage->tiles[part.offset / TILE].word;
    return !storage->tiles[part.offset / TILE].written;
}

unsigned char *cuw_storage_open(cuw_storage *storage, uintptr_t address) {
    return (unsigned char *)writable(storage,
                                     &(piece){.offset = address - cuw_storage_base(storage)});
}

void cuw_storage_read(const cuw_storage *storage, uintptr_t address, void *into, size_t bytes) {
    for (piece part = {0}; next_piece(storage, address, bytes, &part);) {
        const tile *state = &storage->tiles[part.offset / TILE];
        if (state->written)
            memcpy((char *)into + part.done, storage->bytes + part.offset, part.bytes);
        else
            cuw_pattern_fill((char *)into + part.done, part.offset, state->word, part.bytes);
    }
}

void cuw_storage_write(cuw_storage *storage, uintptr_t address, const void *from, size_t bytes) {
    for (piece part = {0}; next_piece(storage, address, bytes, &part);)
        memcpy(writable(storage, &part), (const char *)from + part.done, part.bytes);
}

void cuw_storage_fill(cuw_storage *storage, uintptr_t address, uint32_t word, size_t bytes) {
    for (piece part = {0}; next_piece(storage, address, bytes, &part);) {
        tile *state = &storage->tiles[part.offset / TILE];
        if (!state->written && state->word == word)
            continue;
        if (part.bytes < TILE) {
            cuw_pattern_fill(writable(storage, &part), part.offset, word, part.bytes);
            continue;
        }
        if (state->written)
            madvise(storage->bytes + part.offset, TILE, MADV_DONTNEED);
        *state = (tile){word, false};
    }
}
