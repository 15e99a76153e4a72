/* Inspects the loaded modules with dl_iterate_phdr. */
#include "stack/modules.h"
#include "base/locks.h"
#include "base/text/names.h"
#include "stack/dynamic.h"
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define EXECUTABLE_LINK "/proc/self/exe"

static char executable[PATH_MAX]; /* Protected by CUW_LOCK_STACKS. */

/* Calls dl_iterate_phdr under a lock that our fork handler also takes. A fork during the iteration
 * would otherwise leave the loader's lock held in the child. */
static int each_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data) {
    cuw_lock(CUW_LOCK_STACKS);
    int result = dl_iterate_phdr(visit, data);
    cuw_unlock(CUW_LOCK_STACKS);
    return result;
}

static const char *module_path(const struct dl_phdr_info *module) {
    if (*module->dlpi_name ||
        (!*executable && readlink(EXECUTABLE_LINK, executable, sizeof executable - 1) < 0))
        return cuw_names_intern(module->dlpi_name, PATH_MAX);
    return cuw_names_intern(executable, PATH_MAX);
}

/* The executable always counts as the program, whatever its name and exports. A library without a
 * soname is identified by its file name, as the linker does. */
static cuw_module_class identify(const struct dl_phdr_info *module) {
    if (!*module->dlpi_name)
        return CUW_MODULE_PROGRAM;
    cuw_dynamic dynamic = cuw_dynamic_read(module);
    cuw_module_class whose = cuw_libraries_class_of_soname(
        *dynamic.soname ? dynamic.soname : basename(module->dlpi_name));
    for (size_t i = 0; whose == CUW_MODULE_PROGRAM && i < dynamic.symbol_count; i++) {
        const char *symbol = cuw_dynamic_export(&dynamic, i);
        if (symbol && cuw_libraries_marks_framework(symbol))
            whose = CUW_MODULE_FRAMEWORK;
    }
    return whose;
}

/* A search of a module's symbols is slow, so the answers are cached until a library is unloaded.
 * The cache is under CUW_LOCK_STACKS. */
static cuw_module_class class_of(const struct dl_phdr_info *module) {
    static struct cached_class {
        const void *headers;
        uint64_t unloads;
        cuw_module_class whose;
    } cache[509];
    struct cached_class *slot = &cache[(uintptr_t)module->dlpi_phdr % CUW_COUNT(cache)];
    if (slot->headers != module->dlpi_phdr || slot->unloads != module->dlpi_subs)
        *slot = (struct cached_class){module->dlpi_phdr, module->dlpi_subs, identify(module)};
    return slot->whose;
}

typedef struct {
    cuw_return_address *frames;
    int count;
} frame_list;

static int note_module(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    const frame_list *list = data;
    const char *path = NULL;
    for (cuw_return_address *frame = list->frames; frame < list->frames + list->count; frame++)
        if (cuw_dynamic_holds(module, frame->pc)) {
            path = path ? path : module_path(module);
            *frame = (cuw_return_address){frame->pc, frame->pc - module->dlpi_addr, path,
                                          class_of(module)};
        }
    return 0;
}

void cuw_modules_locate(cuw_return_address *frames, int count) {
    for (int i = 0; i < count; i++)
        frames[i] = (cuw_return_address){frames[i].pc, frames[i].pc, ""};
    each_module(note_module, &(frame_list){frames, count});
}

bool cuw_modules_is_still_loaded(const cuw_return_address *frame) {
    cuw_return_address now = *frame;
    cuw_modules_locate(&now, 1);
    return now.module == frame->module && now.offset == frame->offset;
}

typedef struct {
    const uintptr_t *pcs;
    int count, lasting;
    bool is_past_loader;
} lasting_search;

/* Counts the addresses in modules that are never unloaded. Modules are listed in load order, so
 * those up to the dynamic loader were loaded at start-up. */
static int count_lasting(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    lasting_search *search = data;
    /* This library, which holds the variable `executable`, is never unloaded either. */
    if (!search->is_past_loader || cuw_dynamic_holds(module, (uintptr_t)executable))
        for (int i = 0; i < search->count; i++)
            search->lasting += cuw_dynamic_holds(module, search->pcs[i]);
    search->is_past_loader |= module->dlpi_addr == _r_debug.r_ldbase;
    return 0;
}

bool cuw_modules_are_permanent(const uintptr_t *pcs, int count) {
    lasting_search search = {pcs, count};
    each_module(count_lasting, &search);
    return search.is_past_loader && search.lasting == count;
}

const char *cuw_modules_file(const char *module) {
    cuw_lock(CUW_LOCK_STACKS);
    bool is_executable = *module && !strcmp(module, executable);
    cuw_unlock(CUW_LOCK_STACKS);
    return is_executable ? EXECUTABLE_LINK : module;
}

static int read_unloads(struct dl_phdr_info *module, size_t size, void *unloads) {
    (void)size;
    *(uint64_t *)unloads = module->dlpi_subs;
    return 1;
}

uint64_t cuw_modules_unloads(void) {
    uint64_t unloads = 0;
    each_module(read_unloads, &unloads);
    return unloads;
}

static int has_name(struct dl_phdr_info *module, size_t size, void *name) {
    (void)size;
    return !strcmp(basename(module->dlpi_name), name);
}

bool cuw_modules_include(const char *name) {
    return each_module(has_name, (void *)name);
}

static int names_symbol(struct dl_phdr_info *module, size_t size, void *symbol) {
    (void)size;
    cuw_dynamic dynamic = cuw_dynamic_read(module);
    return memmem(dynamic.strings, dynamic.string_bytes, symbol, strlen(symbol) + 1) &&
           class_of(module) != CUW_MODULE_RUNTIME;
}

bool cuw_modules_import(const char *symbol) {
    return each_module(names_symbol, (void *)symbol);
}

bool cuw_matches_any(const char *text, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, text, 0))
        patterns++;
    return *patterns != NULL;
}
