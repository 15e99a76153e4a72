#include "device/sim/services.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/names.h"
#include "base/options.h"
#include "device/sim/allocations.h"
#include "device/sim/direct.h"
#include "stack/symbols.h"
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static char output[CUW_MIB];
static atomic_size_t output_bytes; /* changes under the lock of stdout */

void cuw_sim_flush_output(void) {
    if (!output_bytes)
        return;
    flockfile(stdout);
    fwrite(output, 1, output_bytes, stdout);
    fflush(stdout);
    output_bytes = 0;
    funlockfile(stdout);
}

static void print(const char *text, size_t bytes) {
    flockfile(stdout);
    if (bytes > sizeof output - output_bytes)
        cuw_sim_flush_output();
    memcpy(output + output_bytes, text, bytes);
    output_bytes += bytes;
    funlockfile(stdout);
}

typedef struct {
    uint64_t key;
    UT_hash_handle hh;
    union {
        size_t bytes;
        cuw_texture texture;
    };
} item;

/* Under CUW_LOCK_SIMULATOR. */
static item *heaps[CUW_SIM_DEVICES], *textures;
static atomic_size_t heap_bytes[CUW_SIM_DEVICES];
_Atomic size_t cuw_sim_heap_limit = 8 * CUW_MIB;

static bool add(item **table, item initial) {
    item *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return false;
    *added = initial;
    cuw_lock(CUW_LOCK_SIMULATOR);
    HASH_ADD(hh, *table, key, sizeof added->key, added);
    bool is_added = added->hh.tbl;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (!is_added)
        cuw_heap_free(added);
    return is_added;
}

/* A copy, with no key if there is none. */
static item find(item **table, uint64_t key, bool removes) {
    item *found;
    cuw_lock(CUW_LOCK_SIMULATOR);
    HASH_FIND(hh, *table, &key, sizeof key, found);
    item copy = found ? *found : (item){0};
    if (found && removes) {
        HASH_DELETE(hh, *table, found);
        cuw_heap_free(found);
    }
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return copy;
}

static uint64_t allocate(int device, size_t bytes) {
    uintptr_t base = cuw_add(heap_bytes[device], bytes) <= cuw_sim_heap_limit
                         ? cuw_sim_place(CUW_SPACE_DEVICE, device, bytes)
                         : 0;
    if (base && add(&heaps[device], (item){base, .bytes = bytes})) {
        heap_bytes[device] += bytes;
        if (cuw_options.fill)
            cuw_sim_fill_unwritten(base, bytes);
        return base;
    }
    cuw_sim_remove(base);
    return 0;
}

static bool release(int device, uint64_t address, size_t *bytes) {
    item block = find(&heaps[device], address, true);
    heap_bytes[device] -= *bytes = block.bytes;
    cuw_sim_remove(block.key);
    return block.key;
}

void cuw_sim_forget_heap(int device) {
    while (heaps[device])
        release(device, heaps[device]->key, &(size_t){0});
}

uint64_t cuw_sim_texture_create(const cuw_texture *texture) {
    static _Atomic uint64_t created;
    uint64_t handle = ++created;
    return add(&textures, (item){handle, .texture = *texture}) ? handle : 0;
}

void cuw_sim_texture_destroy(uint64_t handle) {
    find(&textures, handle, true);
}

static bool find_texture(uint64_t handle, cuw_texture *texture) {
    item found = find(&textures, handle, false);
    *texture = found.texture;
    return found.key;
}

/* Whole lines, so that they do not mix with the program's own. */
static void show_progress(cuw_span kernel, uint64_t launch, double fraction) {
    enum { FIRST_SECONDS = 3, LATER_SECONDS = 10, LONGEST_NAME = 1000 };
    static _Atomic time_t due;
    time_t now = time(NULL), was_due = due;
    if (now < was_due ||
        !atomic_compare_exchange_strong(&due, &was_due,
                                        now + (was_due ? LATER_SECONDS : FIRST_SECONDS)) ||
        !was_due || !isatty(STDERR_FILENO))
        return;
    const char *name = cuw_symbols_demangle(
        cuw_names_intern(kernel.at, cuw_min((size_t)kernel.length, LONGEST_NAME)));
    cuw_say("on the CPU: launch %zu is %.0f%% done, in %.100s", (size_t)launch, 100 * fraction,
            name);
}

_Atomic uint64_t cuw_sim_spins;

static void count_spin(void) {
    cuw_sim_spins++;
}

const cuw_services cuw_sim_services = {print,        allocate,      release,
                                       find_texture, show_progress, count_spin};
