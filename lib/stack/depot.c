/* Interns call stacks in a hash table whose key is the line number and the return addresses. */
#include "stack/depot.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/text/names.h"
#include "base/threads/large_stack.h"

#include "base/process.h"
#include <dlfcn.h>
#include <limits.h>

typedef struct {
    UT_hash_handle hh;
    cuw_stack *stack;
    /* The count of unloaded libraries when the stack's modules were last validated. */
    _Atomic uint64_t unloads;
    uintptr_t key[];
} entry;

static entry *entries;
static cuw_stack no_stack = {.file = "", .entry = ""};

static void find_origin(void *data) {
    cuw_stack *stack = data;
    const cuw_return_address *outermost = NULL;
    stack->origin = CUW_MODULE_LIBRARY;
    stack->site = (uint64_t)stack->line;
    for (const cuw_return_address *frame = stack->frames; frame < stack->frames + stack->depth;
         frame++) {
        cuw_module_class whose = frame->whose;
        if (whose == CUW_MODULE_LIBRARY)
            outermost = frame;
        if (whose == CUW_MODULE_PROGRAM || whose == CUW_MODULE_FRAMEWORK) {
            stack->origin = whose == CUW_MODULE_PROGRAM && outermost ? CUW_MODULE_LIBRARY : whose;
            for (; frame < stack->frames + stack->depth; frame++)
                stack->site =
                    (stack->site ^ frame->offset ^ (uintptr_t)frame->module << 20) * 0x100000001b3;
            break;
        }
    }
    Dl_info symbol = {0};
    stack->through_library = outermost;
    if (stack->origin == CUW_MODULE_LIBRARY && !outermost)
        stack->origin = CUW_MODULE_PROGRAM;
    if (stack->origin == CUW_MODULE_LIBRARY && !cuw_in_signal)
        dladdr((void *)outermost->pc, &symbol);
    stack->entry = cuw_names_intern(symbol.dli_sname, CUW_MAX_LABEL);
}

static size_t key_bytes(const cuw_trace *walk) {
    return (size_t)(1 + walk->depth) * sizeof *walk->key;
}

static entry *make_entry(const cuw_trace *walk, const char *file) {
    size_t frame_bytes = (size_t)walk->depth * sizeof(cuw_return_address);
    entry *made = cuw_heap_alloc(sizeof *made + key_bytes(walk) + sizeof(cuw_stack) + frame_bytes);
    if (!made)
        return NULL;
    memcpy(made->key, walk->key, key_bytes(walk));
    cuw_stack *stack = made->stack = (cuw_stack *)(made->key + 1 + walk->depth);
    stack->file = cuw_names_intern(file, PATH_MAX);
    stack->line = (int)walk->key[0];
    stack->depth = walk->depth;
    for (int i = 0; i < walk->depth; i++)
        stack->frames[i].pc = walk->key[1 + i];
    cuw_modules_locate(stack->frames, stack->depth);
    made->unloads = walk->unloads;
    /* dladdr needs more stack than the calling thread may have. */
    cuw_on_large_stack(find_origin, stack);
    return made;
}

/* Returns the trace's entry. If there is none, or it is `outdated`, adds and returns `fresh`, which
 * may be null. Frees `fresh` if it is not added. */
static entry *find_or_add(const cuw_trace *walk, entry *outdated, entry *fresh) {
    entry *found;
    cuw_lock(CUW_LOCK_STACKS);
    HASH_FIND(hh, entries, walk->key, (unsigned)key_bytes(walk), found);
    if (found && found == outdated) { /* The entry is not freed: blocks may refer to its stack. */
        HASH_DELETE(hh, entries, found);
        found = NULL;
    }
    if (!found && fresh) {
        HASH_ADD_KEYPTR(hh, entries, fresh->key, (unsigned)key_bytes(walk), fresh);
        found = fresh->hh.tbl ? fresh : NULL;
    }
    cuw_unlock(CUW_LOCK_STACKS);
    if (found != fresh)
        cuw_heap_free(fresh);
    return found;
}

/* Tells whether the entry is still valid. After dlclose, another library may use the same
 * addresses. */
static bool is_up_to_date(entry *known, uint64_t unloads) {
    for (int i = 0; known->unloads != unloads && i < known->stack->depth; i++)
        if (!cuw_modules_is_still_loaded(&known->stack->frames[i]))
            return false;
    known->unloads = unloads;
    return true;
}

static const cuw_stack *intern(const cuw_trace *walk, const char *file) {
    entry *found = find_or_add(walk, NULL, NULL);
    /* The entry is made outside our lock to avoid a deadlock: dladdr takes the loader's lock, which
     * is also held while constructors run. */
    if (!found || !is_up_to_date(found, walk->unloads))
        found = find_or_add(walk, found, make_entry(walk, file));
    return found ? found->stack : NULL;
}

const cuw_stack *cuw_depot_capture(const char *file, int line) {
    const cuw_stack *stack = cuw_unwind(file, line, intern);
    return stack ? stack : &no_stack;
}

static entry *add_labelled(entry **all, const uintptr_t key[2]) {
    enum { MOST = 16384 };
    const cuw_stack *plain = (const cuw_stack *)key[0];
    size_t bytes = sizeof *plain + (size_t)plain->depth * sizeof(cuw_return_address);
    entry *made =
        HASH_COUNT(*all) < MOST ? cuw_heap_alloc(sizeof *made + 2 * sizeof *key + bytes) : NULL;
    if (!made)
        return NULL;
    memcpy(made->key, key, 2 * sizeof *key);
    made->stack = memcpy(made->key + 2, plain, bytes);
    made->stack->label = (const char *)key[1];
    HASH_ADD_KEYPTR(hh, *all, made->key, 2 * sizeof *key, made);
    if (made->hh.tbl)
        return made;
    cuw_heap_free(made);
    return NULL;
}

const cuw_stack *cuw_depot_with_label(const cuw_stack *stack, const char *label) {
    static entry *labelled;
    const uintptr_t key[2] = {(uintptr_t)stack, (uintptr_t)label};
    entry *found;
    cuw_lock(CUW_LOCK_STACKS);
    HASH_FIND(hh, labelled, key, sizeof key, found);
    found = found ? found : add_labelled(&labelled, key);
    cuw_unlock(CUW_LOCK_STACKS);
    return found ? found->stack : stack;
}

enum { COSTLY_CHECKS = 4 };

bool cuw_depot_has_costly_check(const cuw_stack *stack) {
    return stack->costly_checks < COSTLY_CHECKS;
}

bool cuw_depot_take_costly_check(const cuw_stack *stack) {
    return cuw_depot_has_costly_check(stack) &&
           ((cuw_stack *)stack)->costly_checks++ < COSTLY_CHECKS;
}
