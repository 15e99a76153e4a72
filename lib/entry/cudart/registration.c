/* What nvcc's start-up code registers: images, and the host's names for their kernels and
 * variables. */
#include "base/locks.h"
#include "base/options/options.h"
#include "device/sim/visible.h"
#include "entry/cudart/calls.h"
#include "entry/cudart/cudart.h"
#include <stdatomic.h>

typedef struct image {
    struct image *next;
    const void *wrapper;
    _Atomic(CUlibrary) library;  /* Null until the image is loaded. */
    atomic_bool is_unregistered; /* The image's shared library may have been unloaded. */
} image;

/* The handles of a kernel, or the address and size of a variable, in one context. */
typedef struct {
    unsigned long long context;
    CUkernel kernel;
    CUfunction function;
    CUdeviceptr address;
    size_t bytes;
} instance;

/* A registered kernel or variable. It is never freed. */
typedef struct entity {
    const void
        /* A kernel's host function, a variable's host shadow, or a managed variable's pointer. */
        *host;
    image *in;
    const char *symbol;
    enum { KERNEL, VARIABLE, MANAGED_VARIABLE } kind;
    /* A cache that is indexed by the context's id, modulo its size. */
    instance latest[CUW_SIM_MOST_DEVICES];
    struct entity *next_managed;
    UT_hash_handle hh;
} entity;

/* CUW_LOCK_RUNTIME protects the hash table and the instances. The two lists only grow, at their
 * heads. */
static entity *entities;
static entity *_Atomic managed_variables;
static image *_Atomic images;

static cudaError_t load(image *code) {
    CUlibrary loaded, none = NULL;
    if (code->library)
        return cudaSuccess;
    TRY(cuLibraryLoadData(&loaded, code->wrapper, NULL, NULL, 0, NULL, NULL, 0));
    return atomic_compare_exchange_strong(&code->library, &none, loaded)
               ? cudaSuccess
               : STATUS(cuLibraryUnload(loaded));
}

/* All images are loaded early, because the simulated devices take their architecture from them. The
 * driver parses an image only when it is used. */
cudaError_t rt_load_images(void) {
    static image *_Atomic newest_loaded;
    image *newest = images;
    for (image *at = newest, *end = newest_loaded; at && at != end; at = at->next)
        if (!at->is_unregistered)
            TRY(load(at));
    /* Coverage also lists the kernels that never run. Counting an image's kernels makes the driver
     * parse it. */
    for (image *at = newest, *end = newest_loaded; cuw_options.coverage && at && at != end;
         at = at->next)
        if (!at->is_unregistered)
            TRY(cuLibraryGetKernelCount(&(unsigned){0}, at->library));
    newest_loaded = newest;
    return cudaSuccess;
}

static entity *find(const void *host) {
    entity *found;
    cuw_lock(CUW_LOCK_RUNTIME);
    HASH_FIND_PTR(entities, &host, found);
    cuw_unlock(CUW_LOCK_RUNTIME);
    return found;
}

static cudaError_t place_managed_variables(const image *only);

/* NOLINTBEGIN(misc-no-recursion): only a kernel leads to other entities, and those are variables */

static cudaError_t ask_driver(const entity *named, instance *made) {
    TRY(load(named->in));
    CUlibrary library = named->in->library;
    if (named->kind != KERNEL)
        return STATUS((named->kind == VARIABLE ? cuLibraryGetGlobal : cuLibraryGetManaged)(
            &made->address, &made->bytes, library, named->symbol));
    TRY(cuLibraryGetKernel(&made->kernel, library, named->symbol));
    TRY(cuKernelGetFunction(&made->function, made->kernel));
    return place_managed_variables(named->in);
}

static cudaError_t instance_of(entity *named, instance *found) {
    instance *latest = &named->latest[rt_context_id % CUW_COUNT(named->latest)];
    cuw_lock(CUW_LOCK_RUNTIME);
    *found = *latest;
    cuw_unlock(CUW_LOCK_RUNTIME);
    if (found->context == rt_context_id)
        return cudaSuccess;
    *found = (instance){rt_context_id};
    TRY(ask_driver(named, found));
    cuw_lock(CUW_LOCK_RUNTIME);
    *latest = *found;
    if (named->kind == MANAGED_VARIABLE)
        *(CUdeviceptr *)named->host = found->address;
    cuw_unlock(CUW_LOCK_RUNTIME);
    return cudaSuccess;
}

/* Sets the host pointers of the managed variables in one image, or in all images if `only` is
 * null. */
static cudaError_t place_managed_variables(const image *only) {
    instance unused;
    for (entity *at = managed_variables; at; at = at->next_managed)
        if (only ? at->in == only : !at->in->is_unregistered)
            TRY(instance_of(at, &unused));
    return cudaSuccess;
}

/* NOLINTEND(misc-no-recursion) */

cudaError_t rt_find_kernel(const void *host, CUkernel *kernel, CUfunction *function) {
    entity *named = find(host);
    instance found = {.kernel = (CUkernel)host, (CUfunction)host};
    if (!host || (named && named->kind != KERNEL))
        return cudaErrorInvalidDeviceFunction;
    if (named)
        TRY(instance_of(named, &found));
    *kernel = found.kernel;
    *function = found.function;
    return cudaSuccess;
}

void *rt_host_function_of(CUkernel kernel) {
    const void *host = kernel;
    cuw_lock(CUW_LOCK_RUNTIME);
    for (const entity *at = entities; at && host == kernel; at = at->hh.next)
        for (size_t i = 0; i < CUW_COUNT(at->latest); i++)
            host = at->latest[i].kernel == kernel ? at->host : host;
    cuw_unlock(CUW_LOCK_RUNTIME);
    return (void *)host;
}

/* Host code refers to a managed variable by the address of its storage, so that is searched too. */
static cudaError_t find_variable(const void *symbol, instance *found) {
    entity *named = find(symbol);
    for (entity *at = managed_variables; !named && at; at = at->next_managed)
        named = !at->in->is_unregistered && *(void *const *)at->host == symbol ? at : NULL;
    if (!named || named->kind == KERNEL)
        return rt_reject(cudaErrorInvalidSymbol, CUW_KIND_WRONG_SPACE,
                         "%s was given %p, which is not a device variable", cuw_runtime_function,
                         symbol);
    return instance_of(named, found);
}

/* The hooks check the copy's bounds. But an offset far past the variable could land in another
 * block, so the offset is checked here. */
cudaError_t rt_find_in_variable(const void *symbol, size_t offset, void **address) {
    instance found = {0};
    TRY(find_variable(symbol, &found));
    if (offset > found.bytes)
        return rt_reject(cudaErrorInvalidValue, CUW_KIND_OUT_OF_BOUNDS,
                         "copy starts at offset %zu of a device variable of %zu bytes", offset,
                         found.bytes);
    *address = (void *)(found.address + offset);
    return cudaSuccess;
}

PROVIDE(cudaGetSymbolAddress)(void **devPtr, const void *symbol) {
    NEED(devPtr);
    return rt_find_in_variable(symbol, 0, devPtr);
}

PROVIDE(cudaGetSymbolSize)(size_t *size, const void *symbol) {
    instance found = {0};
    NEED(size);
    TRY(find_variable(symbol, &found));
    *size = found.bytes;
    return cudaSuccess;
}

/* A shared library that is loaded again replaces its old entries. Those are not freed, because
 * other threads may still be reading them. */
static void add(entity initial) {
    entity *added = initial.in ? cuw_heap_alloc(sizeof *added) : NULL, *replaced;
    if (!added)
        return;
    *added = initial;
    cuw_heap_keep(added);
    cuw_lock(CUW_LOCK_RUNTIME);
    HASH_REPLACE_PTR(entities, host, added, replaced);
    if (added->kind == MANAGED_VARIABLE) {
        added->next_managed = managed_variables;
        managed_variables = added;
    }
    cuw_unlock(CUW_LOCK_RUNTIME);
}

/* No C header declares these functions. Trailing parameters that we do not need are left out. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

CUW_SHARED image *__cudaRegisterFatBinary(const void *wrapper) {
    image *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return NULL;
    added->wrapper = wrapper;
    cuw_lock(CUW_LOCK_RUNTIME);
    added->next = images;
    images = added;
    cuw_unlock(CUW_LOCK_RUNTIME);
    return added;
}

CUW_SHARED void __cudaUnregisterFatBinary(image *in) {
    if (in)
        in->is_unregistered = true;
}

CUW_SHARED void __cudaRegisterFatBinaryEnd(void) {}

CUW_SHARED void __cudaRegisterHostVar(void) {}

CUW_SHARED void __cudaRegisterUnifiedTable(void) {}

CUW_SHARED void __cudaRegisterFunction(image *in, const void *host, char *device,
                                       const char *name) {
    add((entity){host, in, name, KERNEL});
}

CUW_SHARED void __cudaRegisterVar(image *in, const void *shadow, char *device, const char *name) {
    add((entity){shadow, in, name, VARIABLE});
}

CUW_SHARED void __cudaRegisterManagedVar(image *in, void **pointer, char *device,
                                         const char *name) {
    add((entity){pointer, in, name, MANAGED_VARIABLE});
}

static int initialise_module(CUW_WORD_PARAMETERS) {
    return (int)place_managed_variables(NULL);
}

/* nvcc's code calls this before the host first uses a managed variable. */
CUW_SHARED char __cudaInitModule(void) {
    return (char)!rt_enter("the first use of a managed variable", initialise_module, true, false,
                           (uintptr_t[CUW_WORDS]){0});
}
