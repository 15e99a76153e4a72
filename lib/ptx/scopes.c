/* Implements the symbol table as a chained hash table, in which newer names shadow older ones. */
#include "ptx/scopes.h"
#include "base/assert.h"
#include "base/heap.h"

typedef struct cuw_binding {
    struct cuw_binding *older, *next_in_bucket;
    int depth;
    cuw_ptx_symbol symbol;
} binding;

static binding **bucket_of(const cuw_scopes *scopes, cuw_span name) {
    unsigned hash;
    HASH_VALUE(name.at, (unsigned)name.length, hash);
    return &scopes->buckets[hash % CUW_SCOPE_BUCKETS];
}

cuw_scopes cuw_scopes_open(cuw_arena *arena) {
    return (cuw_scopes){arena,
                        .buckets = cuw_arena_alloc(arena, CUW_SCOPE_BUCKETS, sizeof(void *))};
}

cuw_ptx_symbol *cuw_scopes_declare(cuw_scopes *scopes, const cuw_ptx_symbol *symbol) {
    binding *added = cuw_arena_alloc(scopes->arena, 1, sizeof *added);
    binding **bucket = bucket_of(scopes, symbol->name);
    *added = (binding){scopes->newest, *bucket, scopes->depth, *symbol};
    scopes->newest = *bucket = added;
    return &added->symbol;
}

void cuw_scopes_leave(cuw_scopes *scopes) {
    CUW_ASSERT(scopes->depth > 0);
    for (binding *at; (at = scopes->newest) && at->depth == scopes->depth;
         scopes->newest = at->older) {
        CUW_ASSERT(*bucket_of(scopes, at->symbol.name) == at);
        *bucket_of(scopes, at->symbol.name) = at->next_in_bucket;
    }
    scopes->depth--;
}

/* Finds a plain name if `number` is negative. Otherwise finds a declaration such as "%r<8>" that
 * includes the register with that number. */
static const binding *find(const cuw_scopes *scopes, cuw_span name, int64_t number) {
    const binding *at = *bucket_of(scopes, name);
    while (at && (at->symbol.name.length != name.length ||
                  memcmp(at->symbol.name.at, name.at, (size_t)name.length) != 0 ||
                  (number < 0 ? at->symbol.count : number >= at->symbol.count)))
        at = at->next_in_bucket;
    return at;
}

void cuw_scopes_resolve(const cuw_scopes *scopes, cuw_ptx_operand *operand, bool labels) {
    cuw_span stem = operand->text;
    /* A vector component, as in v.x. */
    const char *component = memchr(stem.at, '.', (size_t)stem.length);
    stem.length = component ? (int)(component - stem.at) : stem.length;
    const binding *found = find(scopes, stem, -1);
    int64_t number = 0, unit = 1;
    for (; stem.length && unit < CUW_PTX_MAX_REGISTERS &&
           (unsigned)(stem.at[stem.length - 1] - '0') < 10;
         unit *= 10)
        number += unit * (stem.at[--stem.length] - '0');
    const binding *range = unit > 1 ? find(scopes, stem, number) : NULL;
    found = range && (!found || range->depth > found->depth) ? range : found;
    if (!found ||
        (found->symbol.kind == CUW_PTX_LABEL && (!labels || found->depth < scopes->depth)))
        return;
    operand->symbol = &found->symbol;
    operand->kind = (uint8_t)found->symbol.kind;
    operand->reg = found->symbol.index + (found == range ? (unsigned)number : 0);
}

void cuw_scopes_bind(cuw_scopes *names, cuw_span name, size_t number) {
    cuw_scopes_declare(names,
                       &(cuw_ptx_symbol){name, CUW_PTX_VARIABLE, .number = (unsigned)number});
}

const cuw_ptx_symbol *cuw_scopes_bound(const cuw_scopes *names, cuw_span name) {
    cuw_ptx_operand found = {name};
    cuw_scopes_resolve(names, &found, false);
    return found.symbol;
}
