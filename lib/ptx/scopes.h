/* The symbol table, which holds the names that are in scope while a module is parsed. */
#ifndef CUW_PTX_SCOPES_H
#define CUW_PTX_SCOPES_H

#include "ptx/module.h"

enum { CUW_SCOPE_BUCKETS = 1 << 14 };

typedef struct {
    cuw_arena *arena;
    struct cuw_binding *newest, **buckets;
    int depth;
} cuw_scopes;

cuw_scopes cuw_scopes_open(cuw_arena *arena);
/* Declares the symbol at the current depth. Returns a copy that lives as long as the arena. */
cuw_ptx_symbol *cuw_scopes_declare(cuw_scopes *scopes, const cuw_ptx_symbol *symbol);
/* Removes the names that were declared at the current depth, and returns to the enclosing scope. */
void cuw_scopes_leave(cuw_scopes *scopes);
/* Sets the kind, symbol and register of an operand whose text is a name in scope. A label may be
 * declared after its use, so labels match only if `labels` is set, and only in the innermost
 * scope. */
void cuw_scopes_resolve(const cuw_scopes *scopes, cuw_ptx_operand *operand, bool labels);

/* These two functions use the symbol table as a plain map from names to numbers, for linking.
 * cuw_scopes_bound returns a symbol whose `number` was bound to the name, or null. */
void cuw_scopes_bind(cuw_scopes *names, cuw_span name, size_t number);
const cuw_ptx_symbol *cuw_scopes_bound(const cuw_scopes *names, cuw_span name);

#endif
