/* Stores the bytes of simulated device memory.
 *
 * A tile is either uniform, which means that `words` gives its contents and its pages are unused,
 * or written. A uniform tile becomes written when part of it changes or when it is opened for
 * access in place. Filling a whole tile makes it uniform again and returns its RAM. Kernels access
 * opened tiles without a lock, so while any holder exists, no tile becomes uniform again and no
 * destroyed storage is unmapped.
 *
 * MPI sometimes needs the bytes at their device addresses. To "expose" them, they are mapped there
 * a second time, and only the pages in use are made accessible. */
#include "device/sim/memory/storage.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "device/jobs.h"
#include "device/pattern.h"
#include "device/sim/direct.h"
#include "ptx/execute/memory/shadow.h"
#include "report/rules/severities.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TILE (64 * CUW_KIB)
#define GAP (2 * CUW_MIB)

struct cuw_storage {
    char *bytes;
    size_t size;
    struct cuw_storage *next; /* Links the destroyed storages. */
    /* The fork generation that mapped the bytes as shared, or 0 if private. */
    int shared_in;
    size_t *exposures; /* How often each page is exposed. Null until the first exposure. */
    /* A flag for each tile. If false, the tile repeats its entry in `words`. */
    bool *written;
    uint32_t words[];
};

/* While there are holders, such as running kernels, opened bytes stay mapped and remain their
 * tile's contents. Both variables are under CUW_LOCK_SIMULATOR. */
static int holders;
static cuw_storage *destroyed;

/* Only shared memory can be mapped twice, but it is slower and a forked child shares it with its
 * parent. So new storage is private while this is 0. Once it is 1, it grows by one in the child of
 * each fork. */
static _Atomic int generation;

static void count_fork(void) {
    generation++;
}

void cuw_storage_prepare_exposure(void) {
    if (atomic_compare_exchange_strong(&generation, &(int){0}, 1))
        pthread_atfork(NULL, NULL, count_fork);
}

static bool is_inherited(const cuw_storage *storage) {
    return storage->shared_in && storage->shared_in != generation;
}

static char *map_bytes(char *at, size_t size, int flags) {
    return mmap(at, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* UCX, which many MPIs use, replaces the C library's mremap with one that has no fixed target. */
static bool remap_pages(void *from, size_t old_size, size_t size, void *to) {
    return syscall(SYS_mremap, from, old_size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == (long)to;
}

/* Removes the second mapping, so that the device addresses are only reserved again. */
static void end_exposures(cuw_storage *storage) {
    if (storage->exposures)
        (void)mmap((void *)cuw_storage_base(storage), storage->size, PROT_NONE,
                   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cuw_heap_free(storage->exposures);
    storage->exposures = NULL;
}

/* Moves the bytes to shared or private pages at the same address. No other thread may be writing
 * them. */
static bool remap(cuw_storage *storage, bool shares) {
    char *copy = map_bytes(NULL, storage->size, shares ? MAP_SHARED : MAP_PRIVATE);
    if (copy == MAP_FAILED)
        return false;
    for (size_t at = 0; at < storage->size; at += TILE)
        if (storage->written[at / TILE])
            memcpy(copy + at, storage->bytes + at, TILE);
    if (!remap_pages(copy, storage->size, storage->size, storage->bytes)) {
        munmap(copy, storage->size);
        return false;
    }
    end_exposures(storage);
    storage->shared_in = shares ? generation : 0;
    return true;
}

/* A forked child copies shared bytes before it first changes them, or its parent would see the
 * change. */
static void unshare_if_inherited(cuw_storage *storage) {
    if (is_inherited(storage) && !remap(storage, false))
        abort();
}

/* Gives the RAM back. The bytes then read as zeros. */
static void discard(cuw_storage *storage, size_t offset, size_t bytes) {
    if (madvise(storage->bytes + offset, bytes, storage->shared_in ? MADV_REMOVE : MADV_DONTNEED))
        memset(storage->bytes + offset, 0, bytes);
}

cuw_storage *cuw_storage_create(size_t bytes) {
    size_t size = cuw_round_up(bytes, TILE);
    char *mapped =
        mmap(NULL, 2 * (size + GAP), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    cuw_storage *storage =
        cuw_heap_alloc(sizeof *storage + size / TILE * (sizeof(uint32_t) + sizeof(bool)));
    int shared_in = generation;
    if (!storage ||
        map_bytes(mapped, size, MAP_FIXED | (shared_in ? MAP_SHARED : MAP_PRIVATE)) == MAP_FAILED) {
        munmap(mapped, 2 * (size + GAP));
        cuw_heap_free(storage);
        return NULL;
    }
    if (cuw_mode()->sees_every_access &&
        size >= 4 * CUW_MIB) /* Kernels are likely to use all of it. */
        madvise(mapped, size, MADV_HUGEPAGE);
    storage->bytes = mapped;
    storage->size = size;
    storage->shared_in = shared_in;
    storage->written = (bool *)(storage->words + size / TILE);
    return storage;
}

void cuw_storage_hold(int change) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    holders += change;
    CUW_ASSERT(holders >= 0);
    for (cuw_storage *storage; !holders && (storage = destroyed); cuw_heap_free(storage)) {
        destroyed = storage->next;
        munmap(storage->bytes, storage->size);
    }
}

bool cuw_sim_follows_undefined(void) {
    return cuw_mode()->sees_every_access && cuw_options.fill &&
           cuw_severities_is_on(CUW_KIND_UNINITIALIZED);
}

bool cuw_sim_follows_not_finite(void) {
    return cuw_mode()->sees_every_access && cuw_severities_is_on(CUW_KIND_NOT_FINITE);
}

void cuw_storage_destroy(cuw_storage *storage) {
    if (cuw_sim_has_shadow())
        cuw_shadow_set((uintptr_t)storage->bytes, storage->size, false);
    if (holders && !is_inherited(storage))
        discard(storage, 0, storage->size);
    end_exposures(storage);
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
    unshare_if_inherited(storage);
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
    if (cuw_sim_has_shadow())
        cuw_shadow_set(cuw_storage_host(storage, address), bytes, false);
}

void cuw_storage_write(cuw_storage *storage, uintptr_t address, const void *from, size_t bytes) {
    for (piece part = {0}; next_piece(storage, address, bytes, &part);)
        memcpy(writable(storage, &part), (const char *)from + part.done, part.bytes);
    cuw_storage_written(storage, address, bytes);
}

void cuw_storage_fill(cuw_storage *storage, uintptr_t address, uint32_t word, size_t bytes) {
    if (cuw_sim_has_shadow())
        cuw_shadow_set(cuw_storage_host(storage, address), bytes,
                       word == CUW_WORD_UNWRITTEN && cuw_sim_follows_undefined());
    for (piece part = {0}; next_piece(storage, address, bytes, &part);) {
        size_t tile = part.offset / TILE;
        if (!storage->written[tile] && storage->words[tile] == word)
            continue;
        if (part.bytes < TILE || (holders && storage->written[tile])) {
            cuw_pattern_fill(writable(storage, &part), part.offset, word, part.bytes);
            continue;
        }
        unshare_if_inherited(storage);
        if (storage->written[tile])
            discard(storage, part.offset, TILE);
        storage->written[tile] = false;
        storage->words[tile] = word;
    }
}

void cuw_storage_copy(cuw_storage *to, uintptr_t to_address, const cuw_storage *from,
                      uintptr_t from_address, size_t bytes) {
    for (piece part = {0}; next_piece(from, from_address, bytes, &part);)
        if (from->written[part.offset / TILE])
            cuw_storage_write(to, to_address + part.done, from->bytes + part.offset, part.bytes);
        else
            cuw_storage_fill(to, to_address + part.done, from->words[part.offset / TILE],
                             part.bytes);
    if (cuw_sim_has_shadow())
        cuw_shadow_copy(cuw_storage_host(to, to_address), cuw_storage_host(from, from_address),
                        bytes);
}

/* Maps the bytes a second time, at their device addresses, with no page exposed yet. */
static bool map_at_addresses(cuw_storage *storage) {
    void *base = (void *)cuw_storage_base(storage);
    cuw_storage_prepare_exposure();
    if (storage->shared_in != generation && (holders || !remap(storage, true)))
        return false;
    storage->exposures = cuw_heap_alloc(storage->size / (size_t)getpagesize() * sizeof(size_t));
    if (storage->exposures && remap_pages(storage->bytes, 0, storage->size, base) &&
        !mprotect(base, storage->size, PROT_NONE))
        return true;
    end_exposures(storage);
    return false;
}

/* Changes the count of each page of the range, and protects the pages whose count is then 0. */
static bool count_exposures(cuw_storage *storage, uintptr_t address, size_t bytes, int change) {
    uintptr_t base = cuw_storage_base(storage);
    size_t page = (size_t)getpagesize(), first = (address - base) / page,
           end = (address - base + bytes + page - 1) / page, *counts = storage->exposures;
    bool succeeds = true;
    for (size_t i = first; i < end; i++)
        counts[i] += (size_t)change;
    for (size_t next = first; first < end; first = next) {
        while (next < end && !counts[next] == !counts[first])
            next++;
        succeeds &= !mprotect((void *)(base + first * page), (next - first) * page,
                              counts[first] ? PROT_READ | PROT_WRITE : PROT_NONE);
    }
    return succeeds;
}

bool cuw_storage_expose(cuw_storage *storage, uintptr_t address, size_t bytes) {
    return (storage->exposures || map_at_addresses(storage)) &&
           count_exposures(storage, address, bytes, 1);
}

void cuw_storage_conceal(cuw_storage *storage, uintptr_t address, size_t bytes) {
    if (storage->exposures)
        count_exposures(storage, address, bytes, -1);
}
