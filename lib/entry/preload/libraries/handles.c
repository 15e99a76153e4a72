/* Records the state of the math libraries' handles, such as the stream and the pointer mode. On a
 * GPU each record mirrors a real handle. Without one, the record takes the real handle's place. */
#include "base/heap.h"
#include "base/locks.h"
#include "base/process.h"
#include "entry/preload/libraries/library.h"
#include "entry/preload/next.h"
#include <cuda.h>
#include <dlfcn.h>

typedef struct {
    struct handle_key {
        const library *of;
        uintptr_t value;
    } key;
    library_handle handle;
    UT_hash_handle hh;
} entry;

static entry *entries; /* Protected by CUW_LOCK_ENTRANCE. */

/* cuFFT's handles are ints, so the upper half of their word is garbage. */
static struct handle_key key_of(const library_call *call, uintptr_t value) {
    const library *of = call->function->of;
    return (struct handle_key){of, of->has_numbered_handles ? (uint32_t)value : value};
}

library_handle *library_handle_of(const library_call *call) {
    struct handle_key sought = key_of(call, call->words[0]);
    entry *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND(hh, entries, &sought, sizeof sought, found);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return found ? &found->handle : NULL;
}

static void remove_handle(const library_call *call, uintptr_t key) {
    struct handle_key sought = key_of(call, key);
    entry *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND(hh, entries, &sought, sizeof sought, found);
    if (found)
        HASH_DELETE(hh, entries, found);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (found)
        cuw_heap_free(found->handle.own);
    cuw_heap_free(found);
}

library_handle *library_handle_add(const library_call *call, uintptr_t key) {
    remove_handle(call, key);
    entry *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return NULL;
    added->key = key_of(call, key);
    added->handle.blocks = *call->allocated;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_ADD(hh, entries, key, sizeof added->key, added);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (added->hh.tbl)
        return &added->handle;
    cuw_heap_free(added);
    return NULL;
}

void library_call_runtime(const char *name) {
    int (*function)(void *) = (int (*)(void *))(uintptr_t)next_dlsym(RTLD_DEFAULT, name);
    if (function)
        function(NULL);
}

void library_start_cuda(void) {
    library_call_runtime("cudaFree");
}

uintptr_t library_invent_key(void) {
    static _Atomic uintptr_t latest;
    library_start_cuda();
    return ++latest;
}

/* Returns the status for an unknown handle. Without a GPU this also reports an error, if the real
 * library would dereference the handle, and so read freed memory. */
static int status_without_handle(library_call *call) {
    const library *of = call->function->of;
    if (library_is_simulated() && call->words[0] && !of->has_numbered_handles &&
        !of->has_real_handles)
        library_report(call, CUW_KIND_USE_AFTER_FREE,
                       "%s is given a handle that has been destroyed, or was never created",
                       call->function->name);
    return of->no_handle;
}

int library_lacks_handle(library_call *call) {
    return library_is_simulated() ? status_without_handle(call) : library_pass_unchecked(call, "");
}

int library_create(library_call *call) {
    uintptr_t *handle = (uintptr_t *)call->words[0];
    if (!handle)
        return library_status_or_forward(call, call->function->of->invalid);
    int status = library_is_simulated() ? 0 : library_forward(call);
    if (library_is_simulated())
        *handle = library_invent_key();
    if (!status)
        library_handle_add(call, *handle);
    return status;
}

int library_destroy(library_call *call) {
    const library_handle *handle = library_handle_of(call);
    cuw_library_blocks blocks = handle ? handle->blocks : (cuw_library_blocks){0};
    int status = handle ? 0 : status_without_handle(call);
    remove_handle(call, call->words[0]);
    status = call->function->of->has_real_handles ? library_forward(call)
                                                  : library_status_or_forward(call, status);
    cuw_inside++;
    cuw_library_blocks_excuse(&blocks);
    cuw_inside--;
    return status;
}

/* Forwards or simulates a call that changes or reads a handle, and returns its status. `handle`
 * receives the record, or null if the call has failed or the handle is unknown. */
static int use_handle(library_call *call, library_handle **handle) {
    *handle = library_handle_of(call);
    int status = library_status_or_forward(call, *handle ? 0 : status_without_handle(call));
    *handle = status ? NULL : *handle;
    return status;
}

int library_accept(library_call *call) {
    return use_handle(call, &(library_handle *){NULL});
}

int library_set_stream(library_call *call) {
    library_handle *handle;
    int status = use_handle(call, &handle);
    if (handle)
        handle->stream = (cuw_stream)call->words[1];
    return status;
}

int library_get_stream(library_call *call) {
    library_handle *handle;
    int status = use_handle(call, &handle);
    if (handle && call->words[1] && library_is_simulated())
        *(cuw_stream *)call->words[1] = handle->stream;
    return status;
}

int library_set_setting(library_call *call) {
    library_handle *handle;
    int status = use_handle(call, &handle);
    if (handle)
        handle->settings[*(const int *)call->function->row->detail] = (int)call->words[1];
    return status;
}

int library_get_setting(library_call *call) {
    library_handle *handle;
    int status = use_handle(call, &handle);
    if (handle && call->words[1] && library_is_simulated())
        *(int *)call->words[1] = handle->settings[*(const int *)call->function->row->detail];
    return status;
}
