#include "stack/depot.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/names.h"
#include "stack/unwind.h"
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

typedef struct {
    UT_hash_handle hh;
    cuw_stack *stack;
    uintptr_t key[];
} entry;

static entry *entries;
static cuw_stack no_stack = {.file = "", .entry = ""};

static const char *module_path(const struct dl_phdr_info *module) {
    char path[PATH_MAX] = "";
    if (*module->dlpi_name || readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return cuw_names_intern(module->dlpi_name, PATH_MAX);
    return cuw_names_intern(path, PATH_MAX);
}

static bool holds(const struct dl_phdr_info *module, uintptr_t pc) {
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            pc - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

typedef struct {
    cuw_return *frames;
    int count;
} frame_list;

static int note_module(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    const frame_list *list = data;
    const char *path = NULL;
    for (cuw_return *frame = list->frames; frame < list->frames + list->count; frame++)
        if (holds(module, frame->pc)) {
            path = path ? path : module_path(module);
            *frame = (cuw_return){frame->pc, frame->pc - module->dlpi_addr, path};
        }
    return 0;
}

/* Under a lock of ours, because a fork in the middle would leave the loader's held in the child. */
static void note_modules(cuw_return *frames, int count) {
    cuw_lock(CUW_LOCK_STACKS);
    dl_iterate_phdr(note_module, &(frame_list){frames, count});
    cuw_unlock(CUW_LOCK_STACKS);
}

static void find_origin(cuw_stack *stack) {
    const cuw_return *outermost = NULL;
    stack->origin = CUW_MODULE_LIBRARY;
    stack->site = (uint64_t)stack->line;
    for (const cuw_return *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        cuw_module_class whose = cuw_modules_classify(frame->module);
        if (whose == CUW_MODULE_LIBRARY)
            outermost = frame;
        if (whose == CUW_MODULE_PROGRAM || whose == CUW_MODULE_FRAMEWORK) {
            stack->origin = whose == CUW_MODULE_PROGRAM && outermost ? CUW_MODULE_LIBRARY : whose;
            for (; frame < stack->frames + stack->depth; frame++)
                stack->site = (stack->site ^ frame->pc) * 0x100000001b3;
            break;
        }
    }
    Dl_info symbol = {0};
    if (stack->origin == CUW_MODULE_LIBRARY && outermost)
        dladdr((void *)outermost->pc, &symbol);
    else if (stack->origin == CUW_MODULE_LIBRARY)
        stack->origin = CUW_MODULE_PROGRAM;
    stack->entry = cuw_names_intern(symbol.dli_sname, CUW_MAX_LABEL);
}

static size_t key_bytes(const cuw_trace *walk) {
    return (size_t)(1 + walk->depth) * sizeof *walk->key;
}

static entry *make_entry(const cuw_trace *walk, const char *file) {
    size_t frame_bytes = (size_t)walk->depth * sizeof(cuw_return);
    entry *made = cuw_heap_alloc(sizeof *made + key_bytes(walk) + sizeof(cuw_stack) + frame_bytes);
    if (!made)
        return NULL;
    memcpy(made->key, walk->key, key_bytes(walk));
    cuw_stack *stack = made->stack = (cuw_stack *)(made->key + 1 + walk->depth);
    stack->file = cuw_names_intern(file, PATH_MAX);
    stack->line = (int)walk->key[0];
    stack->depth = walk->depth;
    for (int i = 0; i < walk->depth; i++)
        stack->frames[i] = (cuw_return){walk->key[1 + i], walk->key[1 + i], ""};
    note_modules(stack->frames, stack->depth);
    find_origin(stack);
    return made;
}

/* Finds the trace's entry, or else adds `fresh` if there is one. */
static entry *find_or_add(const cuw_trace *walk, entry *fresh) {
    entry *found;
    cuw_lock(CUW_LOCK_STACKS);
    HASH_FIND(hh, entries, walk->key, (unsigned)key_bytes(walk), found);
    if (!found && fresh) {
        HASH_ADD_KEYPTR(hh, entries, fresh->key, (unsigned)key_bytes(walk), fresh);
        found = fresh->hh.tbl ? fresh : NULL;
    }
    cuw_unlock(CUW_LOCK_STACKS);
    if (found != fresh)
        free(fresh);
    return found;
}

static const cuw_stack *intern(const cuw_trace *walk, const char *file) {
    entry *found = find_or_add(walk, NULL);
    if (!found) /* made outside our lock, because dladdr takes one that constructors run under */
        found = find_or_add(walk, make_entry(walk, file));
    return found ? found->stack : NULL;
}

const cuw_stack *cuw_depot_capture(const char *file, int line) {
    const cuw_stack *stack = cuw_unwind(file, line, intern);
    return stack ? stack : &no_stack;
}

size_t cuw_depot_count(void) {
    cuw_lock(CUW_LOCK_STACKS);
    size_t count = HASH_COUNT(entries);
    cuw_unlock(CUW_LOCK_STACKS);
    return count;
}

bool cuw_depot_is_new_to_us(const cuw_stack *stack) {
    enum { FEW = 4 };
    return stack->costly_checks < FEW && ((cuw_stack *)stack)->costly_checks++ < FEW;
}

bool cuw_depot_still_loaded(const cuw_return *frame) {
    cuw_return now = {frame->pc, 0, ""};
    note_modules(&now, 1);
    return now.module == frame->module && now.offset == frame->offset;
}
