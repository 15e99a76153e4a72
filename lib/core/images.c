#include "core/images.h"
#include "base/heap.h"
#include "base/reach.h"
#include "ptx/fatbin.h"
#include "ptx/origins.h"
#include <limits.h>
#include <stdatomic.h>

typedef struct image {
    struct image *next;
    const void *wrapper;
} image;

/* It only grows, so it is read without a lock. */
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

static bool find_words(cuw_arena *arena, const void *wrapper, const char *symbol, int parameter,
                       bool *loaded, size_t count) {
    if (setjmp(arena->failure))
        return false;
    cuw_span ptx = cuw_fatbin_ptx(arena, wrapper, INT_MAX);
    if (!ptx.length || !memmem(ptx.at, (size_t)ptx.length, symbol, strlen(symbol)))
        return false;
    cuw_ptx_module module;
    cuw_origins origins;
    cuw_ptx_parse(arena, ptx.at, (size_t)ptx.length, &module);
    for (const cuw_ptx_item *item = module.items; item < module.items + module.item_count; item++) {
        if (!item->function || !item->function->has_body ||
            !cuw_span_is(item->function->name, symbol))
            continue;
        cuw_origins_find(arena, item->function, &origins);
        memset(loaded, false, count);
        for (const cuw_root *root = origins.roots; root < origins.roots + origins.root_count;
             root++)
            if (root->kind == CUW_ROOT_ARGUMENT && root->symbol->parameter == parameter + 1 &&
                (size_t)root->offset / 8 < count)
                loaded[root->offset / 8] = true;
        return true;
    }
    return false;
}

bool cuw_images_words_loaded(const char *symbol, int parameter, bool *loaded, size_t count) {
    enum { WRAPPER_BYTES = 24 };
    bool found = false;
    for (const image *at = images; at && !found; at = at->next) {
        cuw_arena arena = {0};
        /* Its library may have been unloaded. */
        found = cuw_reach((uintptr_t)at->wrapper, WRAPPER_BYTES, false) == WRAPPER_BYTES &&
                cuw_fatbin_is_wrapper(at->wrapper) &&
                find_words(&arena, at->wrapper, symbol, parameter, loaded, count);
        cuw_arena_free(&arena);
    }
    return found;
}
