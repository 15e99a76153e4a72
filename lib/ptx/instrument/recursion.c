/* Finds recursive functions by searching the call graph from each function in turn. */
#include "ptx/instrument/recursion.h"
#include "ptx/instructions.h"

/* The call graph has a node for each symbol, and one more for the target of any indirect call. */
typedef struct {
    size_t count;
    unsigned *callees;
} node;

static void add_calls(cuw_arena *arena, const cuw_ptx_function *function, node *nodes,
                      unsigned indirect) {
    node *own = &nodes[function->symbol->number];
    if (function->symbol->is_taken)
        *CUW_APPEND(arena, nodes[indirect].callees, nodes[indirect].count) =
            function->symbol->number;
    for (size_t i = 0; i < function->statement_count; i++) {
        const cuw_ptx_operand *callee = cuw_ptx_callee(&function->statements[i]);
        if (callee)
            *CUW_APPEND(arena, own->callees, own->count) =
                callee->kind == CUW_PTX_FUNCTION ? callee->symbol->number : indirect;
    }
}

/* Tells whether `start` lies on a cycle. For each node, `seen` holds 1 plus the `start` of the
 * latest search that reached it, so the array needs no clearing between searches. */
static bool reaches_itself(const node *nodes, unsigned start, unsigned *seen, unsigned *stack) {
    size_t depth = 0;
    for (stack[depth++] = start; depth && seen[start] != start + 1;) {
        const node *at = &nodes[stack[--depth]];
        for (size_t i = 0; i < at->count; i++)
            if (seen[at->callees[i]] != start + 1) {
                seen[at->callees[i]] = start + 1;
                stack[depth++] = at->callees[i];
            }
    }
    return seen[start] == start + 1;
}

static void mark_callers(const node *nodes, size_t count, cuw_recursion *found) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; !found[i] && k < nodes[i].count; k++)
                if (found[nodes[i].callees[k]]) {
                    found[i] = CUW_CALLS_RECURSION;
                    has_changed = true;
                }
    }
}

const cuw_recursion *cuw_recursion_find(cuw_arena *arena, const cuw_ptx_module *module) {
    size_t count = module->symbol_count + 1;
    node *nodes = cuw_arena_alloc(arena, count, sizeof *nodes);
    unsigned *seen = cuw_arena_alloc(arena, count, sizeof *seen),
             *stack = cuw_arena_alloc(arena, count, sizeof *stack);
    cuw_recursion *found = cuw_arena_alloc(arena, count, sizeof *found);
    for (size_t i = 0; i < module->item_count; i++)
        if (module->items[i].function && module->items[i].function->has_body)
            add_calls(arena, module->items[i].function, nodes, (unsigned)module->symbol_count);
    for (unsigned i = 0; i < module->symbol_count; i++)
        found[i] = reaches_itself(nodes, i, seen, stack) ? CUW_RECURS : CUW_NO_RECURSION;
    mark_callers(nodes, count, found);
    return found;
}
