/* The names that are in scope while a module is parsed. */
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
/* Returns a lasting copy. */
cuw_ptx_symbol *cuw_scopes_declare(cuw_scopes *scopes, const cuw_ptx_symbol *symbol);
/* Forgets the names that were declared at the current depth, and goes one up. */
void cuw_scopes_leave(cuw_scopes *scopes);
/* Sets the kind, symbol and register of an operand whose text is a name in scope. A label counts
 * only with `labels`, and only in the innermost scope, since it may be declared after its use. */
void cuw_scopes_resolve(const cuw_scopes *scopes, cuw_ptx_operand *operand, bool labels);

/* These two use the scopes as a plain table from names to numbers, as a linker needs. The second
 * returns a symbol whose `number` is the name's, or null. */
void cuw_scopes_bind(cuw_scopes *names, cuw_span name, size_t number);
const cuw_ptx_symbol *cuw_scopes_bound(const cuw_scopes *names, cuw_span name);

#endif
