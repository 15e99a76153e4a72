/* Remembers the program's fat binaries, and searches their PTX for a kernel's pointer
 * parameters. */
#include "core/kernels/images.h"
#include "base/heap.h"
#include "base/reach.h"
#include "base/threads/large_stack.h"
#include "ptx/binary/fatbin.h"
#include "ptx/origins.h"
#include <limits.h>
#include <stdatomic.h>

typedef struct image {
    struct image *next;
    const void *wrapper;
} image;

/* This list only grows, so it is read without a lock. */
static image *_Atomic images;

void cuw_images_add(const void *wrapper) {
    const image *known = images;
    while (known && known->wrapper != wrapper)
        known = known->next;
    image *added = !known && cuw_fatbin_is_wrapper(wrapper) ? cuw_heap_alloc(sizeof *added) : NULL;
    if (!added)
        return;
    *added = (image){images, wrapper};
    while (!atomic_compare_exchange_weak(&images, &added->next, added))
        continue;
}

typedef struct {
    const char *symbol;
    int parameter;
    bool *loaded;
    size_t count;
    bool is_found;
} search;

static void note_loads(search *wanted, const cuw_origins *origins) {
    if (!wanted->is_found)
        memset(wanted->loaded, false, wanted->count);
    wanted->is_found = true;
    for (const cuw_root *root = origins->roots; root < origins->roots + origins->root_count; root++)
        if (root->kind == CUW_ROOT_ARGUMENT && root->symbol->parameter == wanted->parameter + 1 &&
            (size_t)root->offset / 8 < wanted->count)
            wanted->loaded[root->offset / 8] = true;
}

static void search_image(cuw_arena *arena, const void *wrapper, search *wanted) {
    if (setjmp(arena->failure))
        return;
    cuw_span ptx = cuw_fatbin_ptx(arena, wrapper, INT_MAX);
    if (!ptx.length || !memmem(ptx.at, (size_t)ptx.length, wanted->symbol, strlen(wanted->symbol)))
        return;
    cuw_ptx_module module;
    cuw_origins origins;
    cuw_ptx_parse(arena, ptx.at, (size_t)ptx.length, &module);
    for (const cuw_ptx_item *item = module.items; item < module.items + module.item_count; item++)
        if (item->function && item->function->has_body &&
            cuw_span_is(item->function->name, wanted->symbol)) {
            cuw_origins_find(arena, item->function, &origins);
            note_loads(wanted, &origins);
        }
}

/* Searches every image, because static kernels in several files may have the same name. */
static void visit_kernels(void *wanted) {
    enum { WRAPPER_BYTES = 24 };
    for (const image *at = images; at; at = at->next) {
        cuw_arena arena = {0};
        /* The image's library may have been unloaded. */
        if (cuw_reach((uintptr_t)at->wrapper, WRAPPER_BYTES, false) == WRAPPER_BYTES &&
            cuw_fatbin_is_wrapper(at->wrapper))
            search_image(&arena, at->wrapper, wanted);
        cuw_arena_free(&arena);
    }
}

bool cuw_images_words_loaded(const char *symbol, int parameter, bool *loaded, size_t count) {
    search wanted = {symbol, parameter, loaded, count};
    cuw_on_large_stack(visit_kernels, &wanted);
    return wanted.is_found;
}
