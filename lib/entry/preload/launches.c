/* Hooks of kernel launches, and what the driver says of each kernel's parameters. */
#include "base/heap.h"
#include "base/locks.h"
#include "entry/preload/hook.h"
#include "ops/launch.h"
#include "stack/symbols.h"
#include <cuda.h>

/* The driver allows 32,764 bytes of them. */
enum { MAX_PARAMETERS = 256 };

typedef struct {
    const void *handle;
    uint64_t era;
    const char *name;
    bool known;
    int count;
    UT_hash_handle hh;
    uint32_t sizes[MAX_PARAMETERS];
} kernel;

typedef int name_query(const char **name, const void *handle);
typedef int parameter_query(const void *handle, size_t index, size_t *offset, size_t *size);

/* Under CUW_LOCK_ENTRANCE. Unloading code starts a new era, since its handles are used again. */
static kernel *kernels;
static uint64_t era = 1;

static bool ask(const char *for_name, const char *for_parameter, kernel *about) {
    name_query *get_name = (name_query *)(uintptr_t)hook_driver_function(for_name);
    parameter_query *get_parameter =
        (parameter_query *)(uintptr_t)hook_driver_function(for_parameter);
    const char *name;
    if (!get_name || get_name(&name, about->handle))
        return false;
    about->name = cuw_symbols_demangle(name);
    about->known = get_parameter != NULL;
    for (size_t offset, size; about->known && about->count < MAX_PARAMETERS &&
                              !get_parameter(about->handle, (size_t)about->count, &offset, &size);)
        about->sizes[about->count++] = (uint32_t)size;
    return true;
}

static size_t used_bytes(const kernel *entry) {
    return offsetof(kernel, sizes) + (size_t)entry->count * sizeof *entry->sizes;
}

static void remember(const kernel *learnt) {
    kernel *entry = cuw_heap_alloc(used_bytes(learnt)), *replaced = NULL;
    if (!entry)
        return;
    memcpy(entry, learnt, used_bytes(learnt));
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_REPLACE_PTR(kernels, handle, entry, replaced);
    bool added = entry->hh.tbl;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    free(replaced);
    if (!added)
        free(entry);
}

/* The runtime passes a CUkernel, and other callers a CUfunction. */
static void describe(const void *handle, kernel *about) {
    const kernel *entry;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(kernels, &handle, entry);
    uint64_t now = era;
    bool current = entry && entry->era == now;
    if (current)
        memcpy(about, entry, used_bytes(entry));
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (current)
        return;
    *about = (kernel){.handle = handle, .era = now, .name = "a kernel"};
    cuw_symbols_prepare();
    if (handle && !ask("cuFuncGetName", "cuFuncGetParamInfo", about))
        ask("cuKernelGetName", "cuKernelGetParamInfo", about);
    remember(about);
}

void hook_forget_kernels(void) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    era++;
    cuw_unlock(CUW_LOCK_ENTRANCE);
}

void hook_unload(hooked *hook) {
    hook_forget_kernels();
    hook_may_wait(hook);
}

/* `extra` holds all parameters as one buffer. */
static void read_extra(void *const *extra, const void **buffer, uint32_t *bytes) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            *buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            *bytes = (uint32_t)cuw_round_down(*(const size_t *)extra[1], sizeof(void *));
}

static void launch(hooked *hook, uintptr_t handle, cuw_stream stream, uintptr_t values,
                   uintptr_t extra) {
    kernel about;
    describe((const void *)handle, &about);
    cuw_launch described = {about.name,  stream,      about.known,
                            about.count, about.sizes, (const void *const *)values};
    const void *buffer = NULL;
    uint32_t bytes = 0;
    if (!values) {
        read_extra((void *const *)extra, &buffer, &bytes);
        described = (cuw_launch){about.name, stream, true, buffer != NULL, &bytes, &buffer};
    }
    cuw_check_launch(&hook->call, &described, HOOK_REAL(hook));
}

/* The detail says whether the function lacks `extra`. */
void hook_launch(hooked *hook) {
    launch(hook, hook->words[0], hook->stream, hook->words[9], hook->detail ? 0 : hook->words[10]);
}

void hook_launch_configured(hooked *hook) {
    const CUlaunchConfig *config = (const CUlaunchConfig *)hook->words[0];
    launch(hook, hook->words[1],
           cuw_stream_resolve(config ? config->hStream : NULL, hook->per_thread), hook->words[2],
           hook->words[3]);
}
