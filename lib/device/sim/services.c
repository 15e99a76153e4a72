#include "device/sim/services.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/names.h"
#include "base/options.h"
#include "device/sim/await.h"
#include "device/sim/heap.h"
#include "device/sim/output.h"
#include "stack/symbols.h"
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    uint64_t handle;
    UT_hash_handle hh;
    cuw_texture texture;
} texture_object;

static texture_object *textures; /* under CUW_LOCK_SIMULATOR */

uint64_t cuw_sim_texture_create(const cuw_texture *texture) {
    static _Atomic uint64_t created;
    texture_object *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return 0;
    uint64_t handle = ++created;
    *added = (texture_object){handle, .texture = *texture};
    cuw_lock(CUW_LOCK_SIMULATOR);
    HASH_ADD(hh, textures, handle, sizeof handle, added);
    bool is_added = added->hh.tbl;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (!is_added)
        cuw_heap_free(added);
    return is_added ? handle : 0;
}

void cuw_sim_texture_destroy(uint64_t handle) {
    texture_object *found;
    cuw_lock(CUW_LOCK_SIMULATOR);
    HASH_FIND(hh, textures, &handle, sizeof handle, found);
    if (found)
        HASH_DELETE(hh, textures, found);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    cuw_heap_free(found);
}

static bool find_texture(uint64_t handle, bool is_surface, cuw_texture *texture) {
    const texture_object *found;
    (void)is_surface;
    cuw_lock(CUW_LOCK_SIMULATOR);
    HASH_FIND(hh, textures, &handle, sizeof handle, found);
    if (found)
        *texture = found->texture;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return found;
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

static void note_progress(cuw_span kernel, uint64_t launch, double fraction) {
    static _Thread_local double highest; /* each launch has a thread of its own */
    if (fraction > highest) {
        highest = fraction;
        cuw_sim_note_progress();
    }
    show_progress(kernel, launch, fraction);
}

const cuw_services cuw_sim_services = {cuw_sim_print, cuw_sim_heap_allocate, cuw_sim_heap_release,
                                       find_texture,  note_progress,         cuw_sim_note_spin};
