/* The source lines of a site, from PTX's .loc directives. Callers hold CUW_LOCK_ACCESS. */
#include "base/heap.h"
#include "base/large_stack.h"
#include "base/names.h"
#include "checkers/access/faults.h"
#include "stack/symbols.h"
#include <stdio.h>

enum { MAX_FRAMES = 32, MAX_NAME = 1000 };

typedef struct {
    UT_hash_handle hh;
    cuw_frame frames[MAX_FRAMES + 1];
    cuw_frames given;
    cuw_stack *stack;
} known_stack;

static known_stack *known;

typedef struct {
    const cuw_check_site *site;
    const cuw_ptx_module *module;
    const cuw_kernel *kernel;
    known_stack *found;
} search;

static const char *string_of(const cuw_ptx_module *module, cuw_span key) {
    for (size_t i = 0; i < module->string_count; i++)
        if (module->strings[i].key.length == key.length &&
            !memcmp(module->strings[i].key.at, key.at, (size_t)key.length))
            return module->strings[i].text;
    return "";
}

/* The compiler puts a static function in a namespace such as _INTERNAL_32861b76_. */
static const char *readable(const char *symbol) {
    const char *name = cuw_symbols_demangle(symbol), *own = strstr(name, "_INTERNAL_");
    const char *rest = own ? strstr(own, "::") : NULL;
    return rest && own == name ? cuw_names_intern(rest + 2, MAX_NAME) : name;
}

static void add_frame(known_stack *to, const char *symbol, const char *file, unsigned line) {
    cuw_frame *frame = &to->frames[to->given.count++];
    frame->function = readable(symbol);
    frame->file = cuw_names_intern(file, MAX_NAME);
    frame->module = cuw_names_intern("", 0);
    frame->line = (int)line;
}

static void walk(void *data) {
    static const char *const built_in[] = {"*/include/*_atomic_functions.h*",
                                           "*/include/*_intrinsics.h*", NULL};
    const search *from = data;
    const cuw_ptx_function *function = from->site->function;
    char number[16], outermost[4 * MAX_NAME];
    snprintf(outermost, sizeof outermost, "%.*s", CUW_SPAN(function->name));
    const cuw_ptx_location *at = &from->module->locations[from->site->location];
    for (bool more = true; more && from->found->given.count < MAX_FRAMES;
         at = &from->module->locations[at->inlined_at]) {
        const char *file = string_of(
            from->module, (cuw_span){number, snprintf(number, sizeof number, "%u", at->file)});
        more = at->inlined_at;
        if (!more || !cuw_matches_any(file, built_in))
            add_frame(from->found, more ? string_of(from->module, at->function) : outermost, file,
                      at->line);
    }
    if (!function->is_kernel && from->kernel)
        add_frame(from->found, from->kernel->symbol, "", 0);
}

const cuw_stack *cuw_site_frames(const cuw_check_site *site, const cuw_ptx_module *module,
                                 const cuw_kernel *kernel) {
    known_stack *fresh = cuw_heap_alloc(sizeof *fresh + sizeof(cuw_stack)), *found;
    if (!fresh)
        return NULL;
    cuw_on_large_stack(walk, &(search){site, module, kernel, fresh});
    fresh->given.at = fresh->frames;
    fresh->stack = (cuw_stack *)(fresh + 1);
    fresh->stack->file = fresh->stack->entry = "";
    fresh->stack->given = &fresh->given;
    HASH_FIND(hh, known, fresh->frames, sizeof fresh->frames, found);
    if (!found) {
        HASH_ADD(hh, known, frames, sizeof fresh->frames, fresh);
        found = fresh->hh.tbl ? fresh : NULL;
    }
    if (found != fresh)
        cuw_heap_free(fresh);
    return found ? found->stack : NULL;
}
