/* A backward data-flow analysis of how loaded values are used. uses.h describes the algorithm. */
#include "ptx/uses.h"

enum {
    DECIDES = CUW_USE_ANY | CUW_USE_BRANCH,
    IS_AWAITED = DECIDES | CUW_USE_WAIT,
    IS_DATA = CUW_USE_ANY | CUW_USE_STORED,
    ESCAPES = IS_AWAITED | CUW_USE_EQUALITY
};

/* A statement's transfer function. The statement passes the uses of its results on to its inputs,
 * and adds `of_inputs` to the inputs and `of_guard` to the guard predicate. */
typedef struct {
    enum { COMPUTES, ORDERS, EQUATES, LOADS, STORES, SWAPS, CALLS, JUMPS } kind;
    uint8_t of_guard, of_inputs;
    uint16_t results;
    const cuw_ptx_symbol *variable; /* The accessed parameter or shared scalar, or null. */
} rule;

typedef struct {
    cuw_uses_request in;
    rule *rules;
    uint8_t *of_register, *of_symbol;
    bool has_changed;
} analysis;

static bool is_backward_branch(const cuw_ptx_function *function, size_t index) {
    const cuw_ptx_statement *statement = &function->statements[index];
    return cuw_ptx_is(statement, " bra ") && statement->operand_count == 1 &&
           statement->operands->kind == CUW_PTX_LABEL &&
           statement->operands->symbol->index <= index;
}

static const cuw_ptx_symbol *root_variable(const analysis *all, size_t index,
                                           const cuw_ptx_operand *address) {
    cuw_provenance from = cuw_origins_of(all->in.origins, all->in.function, index, address);
    const cuw_root *root = from.count ? &all->in.origins->roots[*from.roots] : NULL;
    return root && root->kind == CUW_ROOT_VARIABLE ? root->symbol : NULL;
}

/* Returns the variable that an access uses, if the analysis tracks values through that variable. It
 * tracks parameters, and fixed addresses in shared memory, where one thread may publish a flag to
 * the rest of its block. */
static const cuw_ptx_symbol *followed_variable(const analysis *all, size_t index, int position) {
    const cuw_ptx_operand *address =
        cuw_ptx_operand_at(&all->in.function->statements[index], position);
    if (!address)
        return NULL;
    const cuw_ptx_symbol *variable = cuw_origins_constant(all->in.origins, address, &(int64_t){0});
    if (variable)
        return variable->space == CUW_PTX_PARAM || variable->space == CUW_PTX_SHARED ? variable
                                                                                     : NULL;
    variable = root_variable(all, index, address);
    return variable && variable->space == CUW_PTX_SHARED && variable->bytes &&
                   variable->bytes <= sizeof(uint64_t)
               ? variable
               : NULL;
}

/* A plain generic store in a called function may be to a local variable of its caller. */
static bool may_store_locally(const analysis *all, size_t index) {
    const cuw_ptx_function *function = all->in.function;
    const cuw_ptx_statement *store = &function->statements[index];
    cuw_ptx_space space = cuw_ptx_space_of(store);
    if (space || cuw_ptx_strength_of(store) || !store->operand_count)
        return space == CUW_PTX_LOCAL;
    const cuw_ptx_symbol *variable = root_variable(all, index, store->operands);
    return variable ? variable->space == CUW_PTX_LOCAL : !function->is_kernel;
}

static rule rule_of_store(const analysis *all, size_t index) {
    const cuw_ptx_symbol *variable = followed_variable(all, index, 0);
    return (rule){STORES, .variable = variable,
                  .of_inputs = variable ? (variable->space == CUW_PTX_SHARED ? CUW_USE_ANY : 0)
                               : may_store_locally(all, index) ? ESCAPES
                                                               : IS_DATA};
}

static rule rule_of(const analysis *all, size_t index) {
    const cuw_ptx_statement *statement = &all->in.function->statements[index];
    const cuw_ptx_operand *callee = cuw_ptx_callee(statement);
    if (callee)
        return (rule){CALLS, .of_inputs = all->in.may_swap(callee, all->in.data) ? IS_AWAITED
                                          : callee == statement->operands        ? IS_DATA
                                                                                 : CUW_USE_ANY};
    if (cuw_ptx_is(statement, " ld ldu "))
        return (rule){LOADS, .variable = followed_variable(all, index, 1)};
    if (cuw_ptx_is(statement, " st "))
        return rule_of_store(all, index);
    if (cuw_ptx_is(statement, " atom red "))
        return (rule){cuw_ptx_has(statement, " cas ") ? SWAPS : STORES, .of_inputs = IS_DATA};
    if (cuw_ptx_is(statement, " bra brx "))
        return (rule){JUMPS, .of_inputs = DECIDES};
    if (cuw_ptx_is(statement, " setp "))
        return (rule){cuw_ptx_has(statement, " eq ne equ neu ") ? EQUATES : ORDERS};
    return (rule){COMPUTES, .of_inputs = cuw_ptx_results(statement) ? 0 : CUW_USE_ANY};
}

/* A loop can wait for another thread only if it has a volatile or atomic read, or a call. */
static bool ends_polling_loop(const cuw_ptx_function *function, size_t end) {
    if (!is_backward_branch(function, end))
        return false;
    for (size_t i = function->statements[end].operands->symbol->index; i < end; i++) {
        const cuw_ptx_statement *statement = &function->statements[i];
        if (statement->kind == CUW_PTX_INSTRUCTION &&
            (cuw_ptx_callee(statement) ||
             (cuw_ptx_strength_of(statement) && cuw_ptx_results(statement))))
            return true;
    }
    return false;
}

/* A branch belongs to a polling loop if it ends that loop, or leads forward past its end. */
static void make_rules(analysis *all) {
    const cuw_ptx_function *function = all->in.function;
    size_t next_loop_end = SIZE_MAX;
    for (size_t i = function->statement_count; i--;) {
        const cuw_ptx_statement *statement = &function->statements[i];
        rule *own = &all->rules[i];
        if (statement->kind != CUW_PTX_INSTRUCTION)
            continue;
        *own = rule_of(all, i);
        own->results = (uint16_t)cuw_ptx_results(statement);
        next_loop_end = ends_polling_loop(function, i) ? i : next_loop_end;
        bool is_of_loop =
            own->kind == JUMPS && statement->operand_count &&
            statement->operands->kind == CUW_PTX_LABEL &&
            (next_loop_end == i || statement->operands->symbol->index > next_loop_end);
        own->of_guard = is_of_loop ? IS_AWAITED : DECIDES;
    }
}

/* Returns the operand's use flags, or null unless it is a register or a parameter that is passed by
 * name. */
static uint8_t *uses_of(const analysis *all, const cuw_ptx_operand *operand) {
    if (operand->kind == CUW_PTX_REGISTER)
        return &all->of_register[operand->reg];
    return operand->kind == CUW_PTX_VARIABLE && operand->symbol->space == CUW_PTX_PARAM &&
                   !operand->in_address
               ? &all->of_symbol[operand->symbol->number]
               : NULL;
}

static void add(analysis *all, uint8_t *uses, unsigned more) {
    if (uses && more & ~*uses) {
        *uses |= (uint8_t)more;
        all->has_changed = true;
    }
}

static unsigned uses_of_results(const analysis *all, size_t index) {
    unsigned uses = 0;
    for (int k = 0; k < all->rules[index].results; k++) {
        const uint8_t *own = uses_of(all, &all->in.function->statements[index].operands[k]);
        uses |= own ? *own : 0;
    }
    return uses;
}

static void pass_backward(analysis *all, size_t index) {
    enum { COMPARED_BY_SWAP = 2 };
    const cuw_ptx_statement *statement = &all->in.function->statements[index];
    const rule *own = &all->rules[index];
    uint8_t *of_variable = own->variable ? &all->of_symbol[own->variable->number] : NULL;
    unsigned passed = uses_of_results(all, index);
    if (own->kind == LOADS)
        add(all, of_variable, passed);
    else if (own->kind == STORES || own->kind == SWAPS)
        passed = of_variable ? *of_variable : passed & CUW_USE_BRANCH ? CUW_USE_TRIED : 0;
    else if (own->kind == CALLS && passed & CUW_USE_BRANCH)
        passed |= CUW_USE_TRIED; /* With -G, each atomic operation is a call. */
    else if (own->kind == EQUATES)
        passed |= CUW_USE_EQUALITY;
    else if (own->kind == ORDERS)
        passed &= ~(unsigned)CUW_USE_EQUALITY;
    for (int k = own->results; k < statement->operand_count; k++) {
        const cuw_ptx_operand *input = &statement->operands[k];
        add(all, uses_of(all, input),
            input->in_address                                           ? CUW_USE_ANY
            : own->kind == SWAPS && input->position == COMPARED_BY_SWAP ? IS_AWAITED
                                                                        : passed | own->of_inputs);
    }
    if (statement->guarded)
        add(all, uses_of(all, &statement->operands[statement->operand_count]), own->of_guard);
}

/* Returns N such that only the first N statements can be followed by a compare-and-swap. */
static size_t count_before_swaps(const analysis *all) {
    const cuw_ptx_function *function = all->in.function;
    size_t count = 0;
    for (size_t i = 0; i < function->statement_count; i++) {
        const rule *own = &all->rules[i];
        if (own->kind == SWAPS || (own->kind == CALLS && own->of_inputs == IS_AWAITED) ||
            (own->kind == JUMPS && is_backward_branch(function, i) &&
             function->statements[i].operands->symbol->index < count))
            count = i + 1;
    }
    return count;
}

static bool has_loaded_input(const analysis *all, size_t index, const uint8_t *is_loaded) {
    const cuw_ptx_statement *statement = &all->in.function->statements[index];
    for (int k = all->rules[index].results; k < statement->operand_count; k++) {
        const cuw_ptx_operand *input = &statement->operands[k];
        if (input->kind == CUW_PTX_REGISTER && !input->in_address && is_loaded[input->reg])
            return true;
    }
    return false;
}

static bool loads_data(const analysis *all, size_t index) {
    const cuw_ptx_statement *statement = &all->in.function->statements[index];
    const cuw_ptx_operand *address = cuw_ptx_operand_at(statement, 1);
    if (all->rules[index].kind != LOADS || !address)
        return false;
    cuw_ptx_space space = cuw_ptx_space_of(statement);
    const cuw_ptx_symbol *variable = space ? NULL : root_variable(all, index, address);
    space = variable ? variable->space : space;
    return !space || space == CUW_PTX_GLOBAL || space == CUW_PTX_SHARED;
}

/* Propagates loaded values forward and marks their stores, up to the first fence or call. */
static void mark_stores_of_data(analysis *all, uint8_t *is_loaded, uint16_t *found) {
    const cuw_ptx_function *function = all->in.function;
    for (size_t i = 0; i < function->statement_count; i++) {
        const cuw_ptx_statement *statement = &function->statements[i];
        if (statement->kind != CUW_PTX_INSTRUCTION)
            continue;
        if (all->rules[i].kind == CALLS || cuw_ptx_is(statement, " membar fence "))
            return;
        bool is_data = loads_data(all, i) || has_loaded_input(all, i, is_loaded);
        if (is_data && cuw_ptx_is(statement, " st "))
            found[i] |= CUW_USE_FOR_DATA;
        for (int k = 0; is_data && k < all->rules[i].results; k++)
            if (statement->operands[k].kind == CUW_PTX_REGISTER)
                add(all, &is_loaded[statement->operands[k].reg], true);
    }
}

const uint16_t *cuw_uses_find(cuw_arena *arena, const cuw_uses_request *request) {
    const cuw_ptx_function *function = request->function;
    size_t count = function->statement_count;
    analysis all = {*request, cuw_arena_alloc(arena, count, sizeof(rule)),
                    cuw_arena_alloc(arena, function->register_count, 1),
                    cuw_arena_alloc(arena, request->module->symbol_count, 1), true};
    make_rules(&all);
    for (size_t i = 0;
         i < function->result_count && function->first_symbol + i < function->end_symbol; i++)
        all.of_symbol[function->first_symbol + i] = CUW_USE_RETURNED;
    while (all.has_changed) {
        all.has_changed = false;
        for (size_t i = count; i--;)
            if (function->statements[i].kind == CUW_PTX_INSTRUCTION)
                pass_backward(&all, i);
    }
    uint16_t *found = cuw_arena_alloc(arena, count, sizeof *found);
    size_t before_swaps = count_before_swaps(&all);
    for (size_t i = 0; i < count; i++)
        found[i] =
            (uint16_t)(uses_of_results(&all, i) | (i < before_swaps ? CUW_USE_BEFORE_SWAP : 0));
    uint8_t *is_loaded = cuw_arena_alloc(arena, function->register_count, 1);
    /* Only kernels are marked, because the caller of a device function may have executed a
     * fence. */
    for (all.has_changed = function->is_kernel; all.has_changed;) {
        all.has_changed = false;
        mark_stores_of_data(&all, is_loaded, found);
    }
    return found;
}
