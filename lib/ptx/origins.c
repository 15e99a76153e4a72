/* Traces each address in a function back to the pointer that it was computed from, so that an
 * access can be checked against the object that the program meant, not merely the one that it hits.
 *
 * First the analysis finds the roots, which are the values that cannot be traced further: kernel
 * arguments, addresses of variables, and other 64-bit results that are not arithmetic, such as
 * those of loads. Then it gives each register a provenance: a plain integer, derived from one of up
 * to four roots, a difference of pointers, or unknown. Each instruction has a rule. A move copies
 * the provenance, adding an integer keeps it, a selection unites the roots of both inputs, and a
 * multiplication gives an integer. PTX does not tell pointers from 64-bit integers, so the sum of
 * two roots keeps both, unless one is certainly a pointer because it is a variable's address or has
 * passed through cvta.
 *
 * The rules are applied to all statements until nothing changes. The analysis is flow-insensitive:
 * a register gets the union of everything that is assigned to it anywhere. That costs little
 * precision, because compilers assign most registers only once. */
#include "ptx/origins.h"
#include "base/assert.h"

typedef struct {
    cuw_arena *arena;
    const cuw_ptx_function *function;
    cuw_origins *origins;
    size_t named_count;
    unsigned *named; /* The indices of the roots that are arguments or variables. */
} analysis;

enum { LONGEST_CHAIN = 8 };

bool cuw_origins_widens(const cuw_origins *origins, const cuw_ptx_function *function,
                        const cuw_ptx_access *access) {
    const cuw_ptx_operand *at = access->address;
    if (!function->is_kernel && access->is_atomic && access->bytes == 4 && !access->space)
        return true;
    bool may_widen = access->bytes == 4 ? access->effect != CUW_PTX_WRITES
                                        : access->bytes == 2 && access->effect == CUW_PTX_READS;
    for (int step = 0; step < LONGEST_CHAIN && may_widen && at->kind == CUW_PTX_REGISTER &&
                       !at->value && origins->registers[at->reg].definitions == 1;
         step++) {
        const cuw_ptx_statement *by = origins->registers[at->reg].defined_by;
        if (!cuw_ptx_is(by, " mov cvta ") || by->operand_count != 2)
            return cuw_ptx_is(by, " and ") && by->operand_count == 3 &&
                   by->operands[2].kind == CUW_PTX_NUMBER &&
                   by->operands[2].value == -(int64_t)access->bytes;
        at = &by->operands[1];
    }
    return false;
}

const cuw_ptx_symbol *cuw_origins_constant(const cuw_origins *origins,
                                           const cuw_ptx_operand *operand, int64_t *offset) {
    uint64_t sum = (uint64_t)operand->value;
    for (int step = 0; step < LONGEST_CHAIN && operand->kind == CUW_PTX_REGISTER; step++) {
        const cuw_register_facts *facts = &origins->registers[operand->reg];
        const cuw_ptx_statement *by = facts->defined_by;
        if (facts->definitions != 1)
            return NULL;
        if (cuw_ptx_is(by, " add ") && by->operand_count == 3 &&
            by->operands[2].kind == CUW_PTX_NUMBER)
            sum += (uint64_t)by->operands[2].value;
        else if (!cuw_ptx_is(by, " mov cvta ") || by->operand_count != 2)
            return NULL;
        operand = &by->operands[1];
        sum += (uint64_t)operand->value;
    }
    *offset = (int64_t)sum;
    return operand->kind == CUW_PTX_VARIABLE ? operand->symbol : NULL;
}

bool cuw_origins_is_statically_safe(const cuw_origins *origins, const cuw_ptx_access *access) {
    int64_t offset;
    const cuw_ptx_symbol *variable = cuw_origins_constant(origins, access->address, &offset);
    return variable && access->bytes && offset >= 0 &&
           (size_t)offset + access->bytes <= variable->bytes &&
           ((size_t)offset | variable->alignment) % access->alignment == 0;
}

bool cuw_variable_has_bounds(const cuw_ptx_symbol *variable, cuw_ptx_space used_as) {
    return variable->space != CUW_PTX_PARAM && (!used_as || used_as == variable->space) &&
           (variable->bytes ? variable->bytes <= INT32_MAX : variable->space == CUW_PTX_SHARED);
}

/* Returns 1 plus the root's index. All uses of one argument or variable share a root. */
static unsigned add_root(analysis *all, cuw_root root) {
    cuw_origins *origins = all->origins;
    for (size_t i = 0; root.symbol && i < all->named_count; i++)
        if (origins->roots[all->named[i]].symbol == root.symbol &&
            origins->roots[all->named[i]].offset == root.offset)
            return all->named[i] + 1;
    if (root.symbol)
        *CUW_APPEND(all->arena, all->named, all->named_count) = (unsigned)origins->root_count;
    *CUW_APPEND(all->arena, origins->roots, origins->root_count) = root;
    return (unsigned)origins->root_count;
}

static bool is_64_bit_register(const cuw_ptx_operand *operand) {
    return operand->kind == CUW_PTX_REGISTER && operand->symbol->bytes == 8;
}

/* Tells whether the statement's 64-bit results may be pointers that cannot be traced further. */
static bool makes_roots(const cuw_ptx_statement *statement) {
    if (cuw_ptx_is(statement, " mov "))
        return statement->operand_count > 2;
    return !cuw_ptx_is_pure(statement);
}

static unsigned root_of_result(analysis *all, const cuw_ptx_statement *statement, int index,
                               bool in_loop) {
    int64_t offset = 0;
    const cuw_ptx_operand *address = cuw_ptx_operand_at(statement, 1);
    const cuw_ptx_symbol *parameter = address && cuw_ptx_is(statement, " ld ")
                                          ? cuw_origins_constant(all->origins, address, &offset)
                                          : NULL;
    if (!parameter || !parameter->parameter || offset < 0 || offset % 8 ||
        parameter->alignment < 8 || !cuw_ptx_has(statement, " u64 b64 s64 ") ||
        (size_t)offset + 8U * (size_t)index + 8 > parameter->bytes)
        return add_root(all, (cuw_root){CUW_ROOT_LOADED, .in_loop = in_loop});
    offset += 8L * index;
    if (all->function->is_kernel)
        return add_root(all, (cuw_root){CUW_ROOT_ARGUMENT, parameter, offset});
    /* The root is tied to the parameter only if it is loaded by name. A parameter whose address is
     * taken may have been overwritten. */
    return add_root(all, (cuw_root){CUW_ROOT_LOADED, NULL, offset, in_loop,
                                    address->kind == CUW_PTX_VARIABLE ? parameter->parameter : 0});
}

/* Marks the statements that may run more than once: those between a backward branch and its target.
 * An indirect branch is assumed to go back to the start of the function. */
static bool *find_loops(analysis *all) {
    size_t count = all->function->statement_count, head = count;
    bool *in_loop = cuw_arena_alloc(all->arena, count, sizeof *in_loop);
    for (size_t i = count; i--;) {
        const cuw_ptx_statement *statement = &all->function->statements[i];
        if (cuw_ptx_is(statement, " bra brx "))
            head = statement->operand_count == 1 && statement->operands->kind == CUW_PTX_LABEL
                       ? cuw_min(head, statement->operands->symbol->index)
                       : 0;
        in_loop[i] = head <= i;
    }
    return in_loop;
}

static void find_roots(analysis *all) {
    const bool *in_loop = find_loops(all);
    for (size_t i = 0; i < all->function->statement_count; i++) {
        const cuw_ptx_statement *statement = &all->function->statements[i];
        unsigned *made = all->origins->made[i] =
            cuw_arena_alloc(all->arena, statement->operand_count, sizeof *made);
        int results = cuw_ptx_results(statement);
        for (int k = 0; k < statement->operand_count; k++) {
            const cuw_ptx_operand *operand = &statement->operands[k];
            if (k < results && is_64_bit_register(operand) && makes_roots(statement))
                made[k] = root_of_result(all, statement, k, in_loop[i]);
            else if (operand->kind == CUW_PTX_VARIABLE &&
                     !(operand->in_address && operand->symbol->space == CUW_PTX_PARAM))
                made[k] = add_root(all, (cuw_root){CUW_ROOT_VARIABLE, operand->symbol});
        }
    }
}

static cuw_provenance of_root(unsigned made, bool is_pointer) {
    return (cuw_provenance){CUW_FROM_ROOTS, 1, is_pointer, .roots = {made - 1}};
}

cuw_provenance cuw_origins_of(const cuw_origins *origins, const cuw_ptx_function *function,
                              size_t statement, const cuw_ptx_operand *operand) {
    if (operand->kind == CUW_PTX_REGISTER)
        return origins->registers[operand->reg].provenance;
    unsigned made = origins->made[statement][operand - function->statements[statement].operands];
    return made ? of_root(made, true) : (cuw_provenance){CUW_FROM_INTEGER};
}

static cuw_provenance merge(cuw_provenance a, cuw_provenance b) {
    a.kind = (uint8_t)cuw_max(a.kind, b.kind);
    a.is_pointer |= b.is_pointer;
    a.is_loose |= b.is_loose;
    for (int i = 0; a.kind == CUW_FROM_ROOTS && i < b.count; i++) {
        int at = 0;
        while (at < a.count && a.roots[at] != b.roots[i])
            at++;
        if (at == CUW_MOST_ROOTS)
            a.kind = CUW_FROM_UNKNOWN;
        else if (at == a.count)
            a.roots[a.count++] = b.roots[i];
    }
    a.count = a.kind == CUW_FROM_ROOTS ? a.count : 0;
    a.is_computed = a.kind == CUW_FROM_INTEGER && (a.is_computed || b.is_computed);
    return a;
}

/* Returns the provenance of a value that may be either `a` or `b`. */
static cuw_provenance choose(cuw_provenance a, cuw_provenance b) {
    cuw_provenance both = merge(a, b);
    return both.kind == CUW_FROM_ROOTS && (a.is_computed || b.is_computed)
               ? merge(both, (cuw_provenance){CUW_FROM_UNKNOWN})
               : both;
}

static const cuw_provenance unset = {CUW_FROM_UNSET},
                            integer = {CUW_FROM_INTEGER, .is_computed = true},
                            difference = {CUW_FROM_DIFFERENCE};

static cuw_provenance sum(cuw_provenance a, cuw_provenance b) {
    if (!a.kind || !b.kind)
        return unset;
    if (a.kind == CUW_FROM_DIFFERENCE || b.kind == CUW_FROM_DIFFERENCE ||
        (a.is_pointer && b.is_pointer))
        return difference;
    return a.is_pointer ? a : b.is_pointer ? b : merge(a, b);
}

/* Returns the provenance of a value after it is multiplied, shifted or negated. */
static cuw_provenance scaled(cuw_provenance a) {
    return !a.kind ? unset : a.is_pointer || a.kind == CUW_FROM_DIFFERENCE ? difference : integer;
}

static cuw_provenance subtract(cuw_provenance a, cuw_provenance b) {
    bool both_may_point = a.kind > CUW_FROM_INTEGER && b.kind > CUW_FROM_INTEGER;
    return both_may_point && !a.is_pointer ? difference : sum(a, scaled(b));
}

/* Returns the provenance of a bitwise AND. A negative or wide mask aligns a pointer and keeps its
 * roots, whereas a 32-bit mask extracts the low bits as an integer. */
static cuw_provenance masked(cuw_provenance a, cuw_provenance b, const cuw_ptx_operand *mask) {
    if (mask->kind != CUW_PTX_NUMBER)
        return sum(a, b).kind > CUW_FROM_INTEGER
                   ? merge(sum(a, b), (cuw_provenance){CUW_FROM_UNKNOWN})
                   : sum(a, b);
    return mask->value < 0 || mask->value >> 32 ? a : a.kind ? integer : unset;
}

static cuw_provenance evaluate(const analysis *all, size_t index) {
    const cuw_ptx_statement *statement = &all->function->statements[index];
    cuw_provenance in[3] = {integer, integer, integer};
    if (cuw_ptx_results(statement) != 1 || statement->operand_count > 4 ||
        !cuw_ptx_is_pure(statement) || cuw_ptx_is(statement, " setp ") ||
        cuw_ptx_has(statement, " f32 "))
        return integer;
    for (int i = 1; i < statement->operand_count; i++)
        in[i - 1] = cuw_origins_of(all->origins, all->function, index, &statement->operands[i]);
    if (cuw_ptx_is(statement, " cvta "))
        in[0].is_pointer = in[0].kind != CUW_FROM_UNSET;
    if (cuw_ptx_is(statement, " mov cvta "))
        return in[0];
    /* Only the address of a non-global variable fits in 32 bits. */
    if (cuw_ptx_is(statement, " cvt ")) {
        bool fits = in[0].count && all->origins->roots[in[0].roots[0]].kind == CUW_ROOT_VARIABLE &&
                    all->origins->roots[in[0].roots[0]].symbol->space != CUW_PTX_GLOBAL;
        return fits || !in[0].kind || in[0].kind == CUW_FROM_DIFFERENCE ? in[0] : integer;
    }
    if (cuw_ptx_is(statement, " add or xor "))
        return sum(in[0], in[1]);
    if (cuw_ptx_is(statement, " sub "))
        return subtract(in[0], in[1]);
    if (cuw_ptx_is(statement, " and ") && statement->operand_count == 3)
        return masked(in[0], in[1], &statement->operands[2]);
    if (cuw_ptx_is(statement, " selp min max "))
        return choose(in[0], in[1]);
    return sum(sum(scaled(in[0]), scaled(in[1])),
               cuw_ptx_is(statement, " mad ") ? in[2] : scaled(in[2]));
}

static bool assign(analysis *all, cuw_register_facts *facts, cuw_provenance value) {
    for (int i = 0; facts->definitions > 1 && i < value.count; i++)
        value.is_loose |= all->origins->roots[value.roots[i]].in_loop;
    cuw_provenance was = facts->provenance, now = facts->provenance = choose(was, value);
    CUW_ASSERT(now.kind >= was.kind);
    CUW_ASSERT((now.kind == CUW_FROM_ROOTS) == (now.count > 0));
    return now.kind != was.kind || now.count != was.count || now.is_pointer != was.is_pointer ||
           now.is_loose != was.is_loose || now.is_computed != was.is_computed;
}

static bool propagate(analysis *all) {
    bool changed = false;
    for (size_t i = 0; i < all->function->statement_count; i++) {
        const cuw_ptx_statement *statement = &all->function->statements[i];
        for (int k = cuw_ptx_results(statement); k--;) {
            unsigned made = all->origins->made[i][k];
            if (statement->operands[k].kind == CUW_PTX_REGISTER)
                changed |= assign(all, &all->origins->registers[statement->operands[k].reg],
                                  made ? of_root(made, false) : evaluate(all, i));
        }
    }
    return changed;
}

void cuw_origins_find(cuw_arena *arena, const cuw_ptx_function *function, cuw_origins *origins) {
    enum { MOST_PASSES = 100 };
    *origins = (cuw_origins){
        .registers = cuw_arena_alloc(arena, function->register_count, sizeof(cuw_register_facts)),
        .made = cuw_arena_alloc(arena, function->statement_count, sizeof(unsigned *))};
    for (size_t i = 0; i < function->statement_count; i++) {
        const cuw_ptx_statement *statement = &function->statements[i];
        for (int k = cuw_ptx_results(statement); k--;)
            if (statement->operands[k].kind == CUW_PTX_REGISTER) {
                origins->registers[statement->operands[k].reg].definitions++;
                origins->registers[statement->operands[k].reg].defined_by = statement;
            }
    }
    for (size_t i = 0; i < function->register_count; i++)
        origins->registers[i].provenance =
            origins->registers[i].definitions ? unset : (cuw_provenance){CUW_FROM_INTEGER};
    analysis all = {arena, function, origins};
    find_roots(&all);
    for (int pass = 0; propagate(&all); pass++)
        if (pass == MOST_PASSES)
            cuw_arena_fail(arena, "the pointers of %.*s take too long to trace",
                           CUW_SPAN(function->name));
}
