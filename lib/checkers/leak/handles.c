/* Counts the live handles that each call path has created, and reports the counts that kept
 * growing. */
#include "checkers/leak/handles.h"
#include "base/heap.h"
#include "base/locks.h"
#include "core/raise.h"
#include "registry/usage.h"
#include <unistd.h>

typedef struct {
    uint64_t value, type;
} key;

/* A call path that creates handles of one type. These records are never freed. */
typedef struct {
    key path;
    const cuw_stack *stack;
    pid_t process;
    uint64_t live, most;
    cuw_rises rises;
    UT_hash_handle hh;
} maker;

typedef struct {
    key handle;
    maker *made_by;
    UT_hash_handle hh;
} entry;

/* Protected by CUW_LOCK_REGISTRY. */
static maker *makers;
static entry *entries;

static maker *maker_of(const cuw_stack *stack, cuw_handle_type type) {
    key path = {stack->site, type};
    maker *found;
    HASH_FIND(hh, makers, &path, sizeof path, found);
    if (found || !(found = cuw_heap_alloc(sizeof *found)))
        return found;
    *found = (maker){path, stack, getpid()};
    HASH_ADD(hh, makers, path, sizeof path, found);
    if (found->hh.tbl)
        return found;
    cuw_heap_free(found);
    return NULL;
}

void cuw_handles_destroyed(cuw_handle_type type, uintptr_t handle) {
    key wanted = {handle, type};
    entry *found;
    cuw_lock(CUW_LOCK_REGISTRY);
    HASH_FIND(hh, entries, &wanted, sizeof wanted, found);
    if (found) {
        found->made_by->live--;
        HASH_DELETE(hh, entries, found);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_heap_free(found);
}

void cuw_handles_created(cuw_call *call, cuw_handle_type type, uintptr_t handle) {
    const cuw_stack *stack = cuw_call_stack(call);
    /* A reset may have destroyed an earlier object with this handle. */
    cuw_handles_destroyed(type, handle);
    entry *added = stack->origin == CUW_MODULE_PROGRAM ? cuw_heap_alloc(sizeof *added) : NULL;
    if (!added)
        return;
    cuw_lock(CUW_LOCK_REGISTRY);
    maker *own = maker_of(stack, type);
    *added = (entry){{handle, type}, own};
    if (own)
        HASH_ADD(hh, entries, handle, sizeof added->handle, added);
    bool is_added = own && added->hh.tbl;
    if (is_added && ++own->live > own->most) {
        own->most = own->live;
        cuw_usage_note_rise(&own->rises);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (!is_added)
        cuw_heap_free(added);
}

static void report(const maker *own) {
    static const struct {
        const char *name, *destroyer;
    } types[] = {
        {"stream", "cudaStreamDestroy"},         {"event", "cudaEventDestroy"},
        {"texture", "cudaDestroyTextureObject"}, {"surface", "cudaDestroySurfaceObject"},
        {"graph", "cudaGraphDestroy"},           {"executable graph", "cudaGraphExecDestroy"},
        {"physical allocation", "cuMemRelease"}};
    bool has_leaked = own->path.type == CUW_HANDLE_MEMORY
                          ? own->live
                          : own->live > own->most / 2 && cuw_usage_kept_rising(&own->rises);
    if (has_leaked && own->process == getpid())
        cuw_raise(&(cuw_report){CUW_CAUSE_HANDLES_LEAKED, .name = types[own->path.type].name,
                                .detail = types[own->path.type].destroyer,
                                .block = &(cuw_block){.label = "", .allocated_at = own->stack},
                                .count = own->live});
}

void cuw_handles_report(void) {
    cuw_lock(CUW_LOCK_REGISTRY);
    for (const maker *at = makers; at; at = at->hh.next) {
        maker copy = *at;
        cuw_unlock(CUW_LOCK_REGISTRY);
        report(&copy);
        cuw_lock(CUW_LOCK_REGISTRY);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
}
