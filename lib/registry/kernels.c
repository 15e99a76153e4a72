/* Interns kernel descriptions, and maps the driver's handles to them. */
#include "registry/kernels.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/text/names.h"
#include <stdatomic.h>

/* The hash key is the bytes from `symbol` to the end of `parameters`. */
typedef struct {
    UT_hash_handle hh;
    cuw_kernel kernel;
    atomic_bool is_used;
    _Atomic uint64_t launches;
    const char *symbol;
    const void *checked;
    uint64_t code;
    uintptr_t has_parameters;
    cuw_parameter parameters[];
} description;

typedef struct {
    const void *handle;
    const cuw_kernel *kernel;
    UT_hash_handle hh;
} binding;

const cuw_kernel cuw_unknown_kernel = {.symbol = "a kernel"};

static description *descriptions;
static binding *bindings;

/* A direct-mapped cache of `bindings` that fits in one page, because a look-up in the hash table
 * costs each launch several cache misses. */
static struct recent {
    const void *handle;
    const cuw_kernel *kernel;
} recent[256];

static struct recent *recent_for(const void *handle) {
    return &recent[cuw_hash(&handle, sizeof handle) % CUW_COUNT(recent)];
}

const cuw_kernel *cuw_kernels_find(const void *handle) {
    struct recent *copy = recent_for(handle);
    cuw_lock(CUW_LOCK_REGISTRY);
    if (copy->handle != handle || !copy->kernel) {
        binding *found;
        HASH_FIND_PTR(bindings, &handle, found);
        *copy = (struct recent){handle, found ? found->kernel : NULL};
    }
    const cuw_kernel *kernel = copy->kernel;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return kernel;
}

bool cuw_kernels_has_symbol(const char *symbol) {
    cuw_lock(CUW_LOCK_REGISTRY);
    const description *at = descriptions;
    while (at && strcmp(at->kernel.symbol, symbol) != 0)
        at = at->hh.next;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return at;
}

static const cuw_kernel *intern(const cuw_kernel *kernel) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REGISTRY);
    size_t bytes = (size_t)kernel->parameter_count * sizeof(cuw_parameter);
    const char *symbol = cuw_names_intern(kernel->symbol, CUW_LONGEST_SYMBOL);
    description *fresh = cuw_heap_alloc(sizeof *fresh + bytes + strlen(symbol) + 1), *found;
    if (!fresh)
        return NULL;
    fresh->symbol = symbol;
    if (bytes)
        memcpy(fresh->parameters, kernel->parameters, bytes);
    fresh->kernel = *kernel;
    fresh->kernel.symbol = memcpy((char *)fresh->parameters + bytes, symbol, strlen(symbol));
    fresh->kernel.parameters = fresh->parameters;
    fresh->code = kernel->code;
    fresh->checked = kernel->checked;
    fresh->has_parameters = kernel->has_parameters;
    unsigned key_bytes =
        (unsigned)(offsetof(description, parameters) - offsetof(description, symbol) + bytes);
    const char *key = (const char *)fresh + offsetof(description, symbol);
    HASH_FIND(hh, descriptions, key, key_bytes, found);
    if (!found) {
        HASH_ADD_KEYPTR(hh, descriptions, key, key_bytes, fresh);
        found = fresh->hh.tbl ? fresh : NULL;
    }
    if (found != fresh)
        cuw_heap_free(fresh);
    return found ? &found->kernel : NULL;
}

const cuw_kernel *cuw_kernels_store(const void *handle, const cuw_kernel *kernel) {
    binding *replaced = NULL;
    cuw_lock(CUW_LOCK_REGISTRY);
    recent_for(handle)->kernel = NULL;
    const cuw_kernel *stored = intern(kernel);
    binding *added = stored ? cuw_heap_alloc(sizeof *added) : NULL;
    if (added) {
        *added = (binding){.handle = handle, .kernel = stored};
        HASH_REPLACE_PTR(bindings, handle, added, replaced);
        if (!added->hh.tbl)
            cuw_heap_free(added);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_heap_free(replaced);
    return stored ? stored : &cuw_unknown_kernel;
}

static description *description_of(const cuw_kernel *kernel) {
    static description unknown;
    return kernel == &cuw_unknown_kernel
               ? &unknown
               : (description *)((uintptr_t)kernel - offsetof(description, kernel));
}

bool cuw_kernels_first_use(const cuw_kernel *kernel) {
    atomic_bool *is_used = &description_of(kernel)->is_used;
    return !*is_used && !atomic_exchange(is_used, true);
}

uint64_t cuw_kernels_launches(const cuw_kernel *kernel) {
    return description_of(kernel)->launches;
}

void cuw_kernels_count_launch(const cuw_kernel *kernel) {
    atomic_fetch_add_explicit(&description_of(kernel)->launches, 1, memory_order_relaxed);
}

void cuw_kernels_forget_handles(void) {
    cuw_lock(CUW_LOCK_REGISTRY);
    binding *entry = bindings;
    HASH_CLEAR(hh, bindings);
    memset(recent, 0, sizeof recent);
    cuw_unlock(CUW_LOCK_REGISTRY);
    for (binding *next; entry; entry = next) {
        next = entry->hh.next;
        cuw_heap_free(entry);
    }
}
