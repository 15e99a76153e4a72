/* Opens each module's debug information on demand, and caches the frames of each address. */
#include "stack/sources.h"
#include "base/heap.h"
#include "base/text/names.h"
#include "base/text/text.h"
#include "stack/debug/dwarf.h"
#include "stack/debug/separate.h"

enum { MOST_INLINED = 2 * CUW_MAX_DEPTH };

/* A cached result. A look-up scans whole tables, and stacks share most of their addresses. */
typedef struct {
    uintptr_t offset;
    UT_hash_handle hh;
    int count;
    cuw_frame frames[];
} known_address;

typedef struct open_module {
    const char *path;
    cuw_elf file; /* The module's own file, or its separate debug file. */
    cuw_dwarf dwarf;
    known_address *addresses;
    struct open_module *next;
} open_module;

static open_module *modules;

static void close_module(open_module *module) {
    CUW_HASH_FREE(module->addresses, cuw_heap_free);
    cuw_dwarf_close(&module->dwarf);
    cuw_elf_close(&module->file);
    cuw_heap_free(module);
}

/* A library that was unloaded may have been rebuilt and loaded again under the same path. */
static void close_all_after_an_unload(void) {
    static uint64_t unloads_then;
    uint64_t unloads = cuw_modules_unloads();
    while (unloads != unloads_then && modules) {
        open_module *first = modules;
        modules = first->next;
        close_module(first);
    }
    unloads_then = unloads;
}

static open_module *add_module(const char *path) {
    open_module *module = cuw_heap_alloc(sizeof *module);
    if (!module || !cuw_elf_open(&module->file, cuw_modules_file(path))) {
        cuw_heap_free(module);
        return NULL;
    }
    cuw_elf separate = {0};
    if (!cuw_elf_has(&module->file, ".debug_info") &&
        cuw_separate_open(&separate, &module->file, path)) {
        cuw_elf_close(&module->file);
        module->file = separate;
    }
    cuw_dwarf_open(&module->dwarf, &module->file);
    module->path = path;
    LL_PREPEND(modules, module);
    return module;
}

static const char *path_of(cuw_source_line source) {
    char buffer[CUW_MAX_SYMBOL + 8];
    cuw_text path = cuw_text_over(buffer, sizeof buffer);
    if (source.folder)
        cuw_text_add(&path, "%s/", source.folder);
    if (source.file)
        cuw_text_add(&path, "%s", source.file);
    return cuw_names_intern(buffer, CUW_MAX_SYMBOL);
}

static known_address *add_address(open_module *module, uintptr_t offset) {
    cuw_dwarf_frame found[MOST_INLINED];
    int count = cuw_dwarf_find(&module->dwarf, offset, found, MOST_INLINED);
    if (!found[count - 1].function)
        found[count - 1].function = cuw_elf_function_at(&module->file, offset);
    known_address *added = cuw_heap_alloc(sizeof *added + (size_t)count * sizeof(cuw_frame));
    if (!added)
        return NULL;
    *added = (known_address){.offset = offset, .count = count};
    for (int i = 0; i < count; i++)
        added->frames[i] =
            (cuw_frame){cuw_symbols_demangle(found[i].function), path_of(found[i].source),
                        module->path, found[i].source.line, offset};
    HASH_ADD(hh, module->addresses, offset, sizeof offset, added);
    if (added->hh.tbl)
        return added;
    cuw_heap_free(added);
    return NULL;
}

cuw_frames cuw_sources_find(const cuw_return_address *at) {
    if (!cuw_modules_is_still_loaded(at))
        return (cuw_frames){0};
    close_all_after_an_unload();
    open_module *module;
    LL_SEARCH_SCALAR(modules, module, path, at->module);
    if (!module && !(module = add_module(at->module)))
        return (cuw_frames){0};
    known_address *known;
    HASH_FIND(hh, module->addresses, &at->offset, sizeof at->offset, known);
    known = known ? known : add_address(module, at->offset);
    return known ? (cuw_frames){known->count, known->frames} : (cuw_frames){0};
}
