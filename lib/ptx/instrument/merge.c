/* Links the PTX of several translation units into one text. Each name gets one definition, chosen
 * as a linker would choose it. A unit's private name gets a suffix if another unit has the same
 * name. The chosen items are then copied so that every declaration precedes its uses: first the
 * prototypes, then the variables, and then the function bodies. */
#include "ptx/instrument/merge.h"
#include "base/assert.h"
#include "ptx/lexer.h"
#include "ptx/scopes.h"
#include <stdio.h>
#include <stdlib.h>

enum { DEEPEST_INITIALISER = 1000 };

typedef struct {
    cuw_ptx_module module;
    cuw_scopes private_names;
    cuw_span suffix;
    size_t first_file; /* The offset that is added to the numbers of the unit's source files. */
} unit;

typedef struct {
    const unit *home;
    const cuw_ptx_item *item;
    const cuw_ptx_symbol *symbol; /* Null for a directive such as .alias. */
    bool is_renamed, is_needed;
    enum { UNWRITTEN, BEING_WRITTEN, WRITTEN } progress;
} definition;

typedef struct {
    cuw_arena *arena;
    unit *units;
    size_t unit_count;
    /* Both tables map a name to its index in `definitions`. `taken_names` holds the private names
     * that some unit has kept without a suffix. */
    cuw_scopes public_names, taken_names;
    definition *definitions;
    size_t count;
    cuw_span *pieces; /* The pieces of the output text, in order. */
    size_t piece_count, bytes;
} merger;

static definition *find(const merger *all, const cuw_scopes *names, cuw_span name) {
    const cuw_ptx_symbol *found = cuw_scopes_bound(names, name);
    return found ? &all->definitions[found->number] : NULL;
}

/* Returns the definition that a token of the unit `in` refers to, or null. */
static definition *resolve(const merger *all, const unit *in, cuw_span token) {
    if (strchr("%,;[](){}", *token.at) || memchr(token.at, '.', (size_t)token.length))
        return NULL;
    definition *own = find(all, &in->private_names, token);
    return own ? own : find(all, &all->public_names, token);
}

/* Ranks the definitions of one name: a strong definition beats a weak one, which beats a
 * declaration. Declarations rank by alignment, because dynamic shared memory is only ever declared,
 * and needs the greatest alignment that any unit asks for. */
static size_t precedence(const definition *of) {
    const cuw_ptx_function *function = of->item->function;
    if (function ? !function->has_body : of->symbol->is_extern)
        return cuw_min(of->symbol->alignment, SIZE_MAX - 2);
    return SIZE_MAX - (strncmp(of->item->text.at, ".visible", strlen(".visible")) != 0);
}

static void define(merger *all, unit *in, const cuw_ptx_item *item, const cuw_ptx_symbol *symbol) {
    definition added = {in, item, symbol};
    cuw_scopes *names = !symbol                                   ? NULL
                        : symbol->is_visible || symbol->is_extern ? &all->public_names
                                                                  : &in->private_names;
    definition *earlier = names ? find(all, names, symbol->name) : NULL;
    if (earlier) {
        *earlier = precedence(&added) > precedence(earlier) ? added : *earlier;
        return;
    }
    if (names)
        cuw_scopes_bind(names, symbol->name, all->count);
    *CUW_APPEND(all->arena, all->definitions, all->count) = added;
}

static bool is_declared_by_the_end_of(const cuw_ptx_symbol *symbol, cuw_span text) {
    return symbol->name.at < text.at + text.length;
}

/* A module's symbols are numbered in the order of its text. */
static void define_items(merger *all, unit *in) {
    const cuw_ptx_module *module = &in->module;
    size_t next = 0;
    for (const cuw_ptx_item *item = module->items; item < module->items + module->item_count;
         item++) {
        size_t first = next;
        while (next < module->symbol_count &&
               is_declared_by_the_end_of(module->symbols[next], item->text))
            next++;
        if (!item->function && next > first + 1)
            cuw_arena_fail(all->arena, "one line declares %.*s together with other variables",
                           CUW_SPAN(module->symbols[first]->name));
        define(all, in, item,
               item->function ? item->function->symbol
               : next > first ? module->symbols[first]
                              : NULL);
    }
}

static bool is_kernel(const definition *of) {
    return of->item->function && of->item->function->is_kernel;
}

static void rename_clashes(merger *all) {
    for (definition *at = all->definitions; at < all->definitions + all->count; at++) {
        if (!at->symbol || at->symbol->is_visible || at->symbol->is_extern)
            continue;
        cuw_span name = at->symbol->name;
        at->is_renamed = find(all, &all->public_names, name) || find(all, &all->taken_names, name);
        if (!at->is_renamed)
            cuw_scopes_bind(&all->taken_names, name, (size_t)(at - all->definitions));
        else if (is_kernel(at))
            cuw_arena_fail(all->arena, "two units have a kernel named %.*s", CUW_SPAN(name));
    }
}

/* Returns the next definition that the item's text names, or null at its end. */
static definition *next_use(const merger *all, const definition *user, cuw_lexer *lexer) {
    const char *end = user->item->text.at + user->item->text.length;
    while (lexer->token.at < end) {
        definition *used = resolve(all, user->home, cuw_lexer_take(lexer));
        if (used && used != user)
            return used;
    }
    return NULL;
}

static void bind_linked_names(cuw_scopes *names, const cuw_cubin *linked) {
    for (size_t i = 0; i < linked->kernel_count + linked->variable_count; i++) {
        const char *name = i < linked->kernel_count
                               ? linked->kernels[i].name
                               : linked->variables[i - linked->kernel_count].name;
        cuw_scopes_bind(names, (cuw_span){name, (int)strlen(name)}, 0);
    }
}

static bool is_seen_by_the_host(const definition *of) {
    return of->item->function ? is_kernel(of) && of->item->function->has_body
                              : !of->symbol->is_extern;
}

/* Marks the definitions that are reachable from the kernels and variables that the host can see.
 * The rest must be dropped, as the linker drops them: an unreachable function may call one that no
 * unit defines, and an unreachable variable may not fit into constant memory. */
static void mark_needed(merger *all, const cuw_cubin *linked) {
    size_t *waiting = cuw_arena_alloc(all->arena, all->count, sizeof *waiting), count = 0;
    cuw_scopes linked_names = cuw_scopes_open(all->arena);
    if (linked)
        bind_linked_names(&linked_names, linked);
    for (size_t i = 0; i < all->count; i++) {
        definition *at = &all->definitions[i];
        at->is_needed =
            !at->symbol || (is_seen_by_the_host(at) &&
                            (!linked || cuw_scopes_bound(&linked_names, at->symbol->name)));
        if (at->is_needed)
            waiting[count++] = i;
    }
    while (count) {
        const definition *user = &all->definitions[waiting[--count]];
        cuw_lexer lexer = cuw_lexer_at(all->arena, user->item->text.at);
        for (definition *used; (used = next_use(all, user, &lexer)); used->is_needed = true)
            if (is_kernel(used))
                cuw_arena_fail(
                    all->arena,
                    "device code has the address of the kernel %.*s, and so may launch it",
                    CUW_SPAN(used->symbol->name));
            else if (!used->is_needed)
                waiting[count++] = (size_t)(used - all->definitions);
    }
}

static void put(merger *all, cuw_span piece) {
    *CUW_APPEND(all->arena, all->pieces, all->piece_count) = piece;
    if ((all->bytes += (size_t)piece.length) > CUW_PTX_MAX_BYTES)
        cuw_arena_fail(all->arena, "the PTX of all units together is larger than %zu MiB",
                       CUW_PTX_MAX_BYTES / CUW_MIB);
}

static void put_text(merger *all, const char *text) {
    put(all, (cuw_span){text, (int)strlen(text)});
}

static cuw_span format_number(merger *all, const char *prefix, size_t number) {
    enum { LONGEST = 24 };
    char *text = cuw_arena_alloc(all->arena, LONGEST, 1);
    return (cuw_span){text, snprintf(text, LONGEST, "%s%zu", prefix, number)};
}

/* Copies text to the output, with the unit's renamed symbols and renumbered source files. */
static void put_renamed(merger *all, const unit *in, cuw_span text) {
    const char *from = text.at, *end = text.at + text.length;
    cuw_lexer lexer = cuw_lexer_at(all->arena, text.at);
    for (cuw_span before = {0}, token; lexer.token.at < end; before = token) {
        token = cuw_lexer_take(&lexer);
        const definition *named = resolve(all, in, token);
        uint64_t file;
        if ((cuw_span_is(before, ".loc") || cuw_span_is(before, "inlined_at")) &&
            cuw_span_integer(token, &file)) {
            put(all, (cuw_span){from, (int)(token.at - from)});
            put(all, format_number(all, "", in->first_file + file));
            from = lexer.taken;
        } else if ((named && named->is_renamed) || cuw_span_is(before, "function_name")) {
            put(all, cuw_lexer_since(&lexer, from));
            put(all, in->suffix);
            from = lexer.taken;
        }
    }
    put(all, (cuw_span){from, (int)(end - from)});
    put_text(all, "\n");
}

/* An initialiser may hold the address of a later unit's variable, which then has to come first. */
/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST_INITIALISER */
static void put_variable(merger *all, definition *variable, int depth) {
    if (variable->progress == BEING_WRITTEN || depth > DEEPEST_INITIALISER)
        cuw_arena_fail(all->arena, "the initial value of %.*s depends on itself",
                       CUW_SPAN(variable->symbol->name));
    if (variable->progress == WRITTEN)
        return;
    variable->progress = BEING_WRITTEN;
    cuw_lexer lexer = cuw_lexer_at(all->arena, variable->item->text.at);
    for (definition *used; (used = next_use(all, variable, &lexer));)
        if (!used->item->function)
            put_variable(all, used, depth + 1);
    put_renamed(all, variable->home, variable->item->text);
    variable->progress = WRITTEN;
}

static void put_target(merger *all, cuw_span target, bool is_debug) {
    put_text(all, ".target ");
    put(all, target);
    put_text(all, is_debug ? ", debug\n" : "\n");
}

/* Writes the module's header, and returns its target, which is the newest of any unit. */
static cuw_span put_header(merger *all) {
    const cuw_ptx_module *newest = &all->units->module;
    size_t version = 0;
    for (const unit *in = all->units; in < all->units + all->unit_count; in++) {
        version = cuw_max(version, (size_t)in->module.version);
        if (in->module.architecture == newest->architecture
                ? in->module.target.length > newest->target.length /* sm_90a beats sm_90. */
                : in->module.architecture > newest->architecture)
            newest = &in->module;
    }
    put(all, format_number(all, ".version ", version / 10));
    put(all, format_number(all, ".", version % 10));
    put_text(all, "\n");
    put_target(all, newest->target, false);
    put_text(all, ".address_size 64\n");
    return newest->target;
}

static void put_definitions(merger *all) {
    cuw_span target = put_header(all);
    definition *end = all->definitions + all->count;
    for (const definition *at = all->definitions; at < end; at++)
        if (at->is_needed && at->item->function && !is_kernel(at)) {
            put_renamed(all, at->home, at->item->function->header);
            put_text(all, ";\n");
        }
    for (definition *at = all->definitions; at < end; at++)
        if (at->is_needed && !at->item->function && at->symbol)
            put_variable(all, at, 0);
    for (const definition *at = all->definitions; at < end; at++)
        if (at->is_needed && at->item->function && at->item->function->has_body) {
            put_target(all, target, at->item->function->is_debug);
            put_renamed(all, at->home, at->item->text);
        }
    for (const definition *at = all->definitions; at < end; at++)
        if (!at->symbol)
            put_renamed(all, at->home, at->item->text);
}

/* Writes each byte as an octal escape for a string, or else as a decimal number for a list. */
static void put_bytes(merger *all, const char *text, bool as_escapes) {
    size_t room = 4 * strlen(text) + 1, used = 0;
    char *spelt = cuw_arena_alloc(all->arena, room, 1);
    for (; *text; text++)
        used += (size_t)snprintf(spelt + used, room - used, as_escapes ? "\\%03o" : "%u,",
                                 (unsigned char)*text);
    put_text(all, spelt);
}

/* Writes the paths of the unit's source files, and the names of its inlined functions. */
static void put_strings(merger *all, const unit *in) {
    for (size_t i = 0; i < in->module.string_count; i++) {
        const cuw_ptx_string *string = &in->module.strings[i];
        uint64_t file;
        if (cuw_span_integer(string->key, &file)) {
            put(all, format_number(all, ".file ", in->first_file + file));
            put_text(all, " \"");
            put_bytes(all, string->text, true);
            put_text(all, "\"\n");
        } else {
            put_text(all, ".section .debug_str {\n");
            put(all, string->key);
            put(all, in->suffix);
            put_text(all, ":\n.b8 ");
            put_bytes(all, string->text, false);
            put_text(all, "0\n}\n");
        }
    }
}

static size_t last_file_of(const cuw_ptx_module *module) {
    uint64_t last = 0, file;
    for (size_t i = 0; i < module->string_count; i++)
        if (cuw_span_integer(module->strings[i].key, &file))
            last = cuw_max(last, file);
    return last;
}

cuw_span cuw_ptx_merge(cuw_arena *arena, const cuw_span *units, size_t count,
                       const cuw_cubin *linked) {
    CUW_ASSERT(count > 0);
    merger all = {arena,
                  cuw_arena_alloc(arena, count, sizeof(unit)),
                  count,
                  cuw_scopes_open(arena),
                  cuw_scopes_open(arena),
                  cuw_arena_alloc(arena, 1, sizeof(definition))};
    for (size_t i = 0, files = 0; i < count; i++) {
        unit *in = &all.units[i];
        *in =
            (unit){.private_names = cuw_scopes_open(arena), format_number(&all, "$unit", i), files};
        cuw_ptx_parse(arena, units[i].at, (size_t)units[i].length, &in->module);
        files += last_file_of(&in->module);
        define_items(&all, in);
    }
    rename_clashes(&all);
    mark_needed(&all, linked);
    put_definitions(&all);
    for (size_t i = 0; i < count; i++)
        put_strings(&all, &all.units[i]);
    char *text = cuw_arena_alloc(arena, all.bytes + 1, 1), *end = text;
    for (size_t i = 0; i < all.piece_count; i++)
        end = mempcpy(end, all.pieces[i].at, (size_t)all.pieces[i].length);
    return (cuw_span){text, (int)all.bytes};
}
