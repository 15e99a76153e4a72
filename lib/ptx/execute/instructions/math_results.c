/* Finds the NaNs and infinities that CUDA's math functions return, as from log(0) and pow(-1, 0.5).
 *
 * Those functions do not compute such a result, but select a constant. They are also inlined with
 * the source position of their call, so the PTX does not say whether a constant is the library's or
 * the program's. This file recognises a math function by the polynomial whose instructions share
 * the constant's source position. A constant counts only in the forms that the library uses, which
 * leave out the plain assignment of an infinity.
 *
 * The functions also answer an argument that is not finite with a constant, or with a float that
 * they assemble from integers. Such a result is not a birth, and inherits the marks of the
 * argument. */
#include "ptx/execute/decode/decoder.h"
#include "ptx/execute/memory/not_finite.h"

/* The library's NaNs. C's NAN and std::numeric_limits have other bits. */
#define FLOAT_NAN 0x7fffffffU
#define DOUBLE_NAN 0xfff8000000000000U

enum { REACH = 400 }; /* No math function has more statements than this. */

static bool is_float_literal(const cuw_ptx_operand *operand) {
    return operand->text.length > 2 && operand->text.at[0] == '0' &&
           strchr("fFdD", operand->text.at[1]);
}

static bool is_library_helper(cuw_span name) {
    return name.length > (int)strlen("__internal_") &&
           !strncmp(name.at, "__internal_", strlen("__internal_"));
}

/* With -G a math function is not inlined, and is the only kind of code that has no lines. */
static bool is_whole_math_function(const cuw_decoder *in) {
    const cuw_ptx_function *function = in->routine->function;
    return !in->routine->unit->module.locations[in->statement->location].line &&
           (function->is_debug || is_library_helper(function->name));
}

static bool shares_place(const cuw_decoder *in, const cuw_ptx_statement *other) {
    return other->kind == CUW_PTX_INSTRUCTION &&
           cuw_ptx_is_same_place(&in->routine->unit->module, other->location,
                                 in->statement->location);
}

/* Looks for a polynomial among the instructions that share this source position. fmod has none, but
 * it has the library's NaN, and more instructions than a line of a program usually does. */
static bool is_in_inlined_math_function(const cuw_decoder *in, bool has_library_nan) {
    enum { FEWEST_COEFFICIENTS = 8, FEWEST_FUSED = 4, FEWEST_STEPS = 48 };
    const cuw_ptx_function *function = in->routine->function;
    const cuw_ptx_module *module = &in->routine->unit->module;
    size_t index = (size_t)(in->statement - function->statements), literals = 0, fused = 0,
           steps = 0;
    if (!module->locations[in->statement->location].line)
        return false;
    for (size_t i = index - cuw_min(index, REACH);
         i < cuw_min(index + REACH, function->statement_count); i++) {
        const cuw_ptx_statement *other = &function->statements[i];
        if (!shares_place(in, other))
            continue;
        if (cuw_ptx_callee(other) && is_library_helper(cuw_ptx_callee(other)->text))
            return true;
        steps++;
        fused += cuw_ptx_is(other, " fma ");
        for (int k = 0; k < other->operand_count; k++)
            literals += is_float_literal(&other->operands[k]);
    }
    return (literals >= FEWEST_COEFFICIENTS && fused >= FEWEST_FUSED) ||
           (has_library_nan && steps >= FEWEST_STEPS);
}

static uint64_t exponent_of(const cuw_ptx_statement *statement) {
    return cuw_ptx_has(statement, " f64 ") ? CUW_DOUBLE_EXPONENT : CUW_FLOAT_EXPONENT;
}

/* Returns the operand's bits if it is a literal NaN or infinity, and otherwise 0. */
static uint64_t special_literal(const cuw_ptx_statement *statement, int index) {
    uint64_t bits, exponent = exponent_of(statement);
    return index < statement->operand_count && is_float_literal(&statement->operands[index]) &&
                   cuw_float_literal(statement->operands[index].text,
                                     exponent == CUW_DOUBLE_EXPONENT ? 64 : 32, &bits) &&
                   (bits & exponent) == exponent
               ? bits
               : 0;
}

static bool chooses_among_literals(const cuw_ptx_statement *statement) {
    return cuw_ptx_is(statement, " selp ") && statement->operand_count == 4 &&
           is_float_literal(&statement->operands[1]) && is_float_literal(&statement->operands[2]) &&
           (special_literal(statement, 1) || special_literal(statement, 2));
}

/* powf prepares the result of an overflow in every call, and selects it in the next statement. So
 * only that second selection is a birth. */
static bool selects_prepared(const cuw_ptx_statement *statement) {
    const cuw_ptx_statement *before = statement - 1;
    return cuw_ptx_is(statement, " selp ") && statement->operand_count == 4 &&
           chooses_among_literals(before) && statement->operands[1].kind == CUW_PTX_REGISTER &&
           statement->operands[1].reg == before->operands->reg;
}

static bool has_library_nan(const cuw_ptx_statement *statement) {
    uint64_t bits = special_literal(statement, 1);
    return bits == FLOAT_NAN || bits == DOUBLE_NAN;
}

/* Returns null at the end of the function. */
static const cuw_ptx_statement *next_statement(const cuw_decoder *in) {
    const cuw_ptx_function *function = in->routine->function;
    return in->statement + 1 < function->statements + function->statement_count ? in->statement + 1
                                                                                : NULL;
}

/* Tells whether a mov assigns a math function's result. A constant that is only an operand of the
 * next instruction is not a result. With -G, a result is at once moved to another register. */
static bool assigns_result(const cuw_decoder *in) {
    const cuw_ptx_statement *next = next_statement(in);
    return has_library_nan(in->statement) ||
           (special_literal(in->statement, 1) && is_whole_math_function(in) && next &&
            cuw_ptx_is(next, " mov ") && next->operand_count == 2 &&
            next->operands[1].kind == CUW_PTX_REGISTER &&
            next->operands[1].reg == in->statement->operands->reg);
}

/* Returns the exponent's mask if the statement may give a NaN or an infinity of its own, and
 * otherwise 0. Sets `*passed` to the position of the operand that the statement may pass on
 * instead, or to 0. */
static uint64_t classify(const cuw_decoder *in, int *passed) {
    const cuw_ptx_statement *statement = in->statement, *next = next_statement(in);
    bool is_special;
    *passed = 0;
    if (cuw_ptx_is(statement, " or xor ")) { /* pow(0, -1) sets the exponent. */
        uint64_t mask =
            cuw_ptx_has(statement, " b32 ") ? (uint64_t)statement->operands[2].value : 0;
        *passed = 1;
        return mask == CUW_FLOAT_EXPONENT || mask == CUW_DOUBLE_EXPONENT >> 32 ? mask : 0;
    }
    if (cuw_ptx_is(statement, " mov ")) {
        is_special = assigns_result(in);
    } else if (chooses_among_literals(statement)) {
        is_special = !next || !selects_prepared(next);
    } else if (special_literal(statement, 2)) {
        is_special = true;
        *passed = 1;
    } else {
        is_special =
            cuw_ptx_is(statement, " selp ") &&
            (special_literal(statement, 1) ||
             (statement > in->routine->function->statements && selects_prepared(statement)));
        *passed = 2;
    }
    return is_special ? exponent_of(statement) : 0;
}

/* A constant that is assigned just before a branch is meant only for the threads that take the
 * branch. For the other threads this returns the constant as the value that was passed on, so that
 * it is not a birth there. */
static cuw_val passed_unless_taken(cuw_decoder *in, cuw_val own) {
    const cuw_ptx_statement *next = next_statement(in);
    if (!cuw_ptx_is(in->statement, " mov ") || !next || !next->guarded ||
        !cuw_ptx_is(next, " bra "))
        return 0;
    const cuw_ptx_operand *guard = &next->operands[next->operand_count];
    cuw_val zero = LIKE(own, 0);
    return OP(SELECT, guard->negated ? own : zero, guard->negated ? zero : own,
              cuw_register(in, guard));
}

/* The inputs are the statement's result, the value that it may have passed on, and the mask. */
static const cuw_op *mark_result(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    uint64_t exponent = cuw_input_lane(run, op, 2, 0), fraction = (exponent & -exponent) - 1;
    uint32_t lanes =
        run->lanes & run->grid->lanes->have_bits[op->is_wide](cuw_input(run, op, 0), exponent);
    CUW_EACH_LANE (lane, lanes & ~cuw_undefined_marked_results(run, op)) {
        uint64_t value = cuw_input_lane(run, op, 0, lane);
        cuw_birth birth = {.formula = "the argument of a math function, such as log, pow or exp",
                           .is_nan = value & fraction};
        cuw_undefined_set_result(run, op, lane,
                                 value == cuw_input_lane(run, op, 1, lane)
                                     ? cuw_undefined_input(run, op, 1, lane)
                                     : cuw_not_finite_name(run, op, lane, birth, exponent));
    }
    if (result != cuw_input(run, op, 0))
        memcpy(result, cuw_input(run, op, 0), sizeof *result >> !op->is_wide);
    return op + 1;
}

static void add_birth(cuw_decoder *in, cuw_val own, int passed, uint64_t exponent) {
    cuw_scalar_type type = {CUW_IEEE, cuw_is_wide(in, own) ? 64 : 32};
    cuw_val other = passed ? cuw_source(in, passed, type) : passed_unless_taken(in, own);
    cuw_add_op(in, (cuw_op){.step = mark_result,
                            .result = own,
                            .inputs = {own, other, LIKE(own, exponent)},
                            .flow = CUW_FLOW_OWN});
}

/* ---- Arguments that are not finite ---- */

/* The inputs are the statement's result and an argument of its function. */
static const cuw_op *adopt_marks(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    uint64_t exponent = op->is_wide ? CUW_DOUBLE_EXPONENT : CUW_FLOAT_EXPONENT,
             fraction = (exponent & -exponent) - 1;
    uint32_t lanes =
        run->warp->follows_undefined
            ? run->lanes & run->grid->lanes->have_bits[op->is_wide](cuw_input(run, op, 0), exponent)
            : 0;
    CUW_EACH_LANE (lane, lanes) {
        uint64_t value = cuw_input_lane(run, op, 0, lane), given = cuw_input_lane(run, op, 1, lane);
        cuw_undefined own = cuw_undefined_input(run, op, 0, lane);
        bool is_new_nan = value & fraction && !(given & fraction) && own.bits;
        if ((given & exponent) == exponent && !is_new_nan)
            cuw_undefined_set_result(run, op, lane, cuw_undefined_input(run, op, 1, lane));
    }
    if (result != cuw_input(run, op, 0))
        memcpy(result, cuw_input(run, op, 0), sizeof *result >> !op->is_wide);
    return op + 1;
}

/* Tells whether a mov converts between the float operand and its bits. Since sm_100 no register is
 * declared as a float, but only a double is moved to or from a pair of registers. */
static bool moves_bits_of_float(const cuw_ptx_statement *statement,
                                const cuw_ptx_operand *operand) {
    return cuw_ptx_is(statement, " mov ") && cuw_ptx_has(statement, " b32 b64 ") &&
           (*operand->symbol->type.at == 'f' ||
            (statement->operand_count == 3 &&
             statement->operands[1].position != operand->position));
}

/* A math function finds its special cases by comparing an argument, its magnitude or its bits. */
static bool is_inspected(const cuw_ptx_statement *statement, const cuw_ptx_operand *operand) {
    return operand->position && operand->kind == CUW_PTX_REGISTER &&
           ((cuw_ptx_is(statement, " setp abs ") && cuw_ptx_has(statement, " f32 f64 ")) ||
            moves_bits_of_float(statement, operand));
}

/* Adds ops that give the result the marks of an argument. Each float that the math function has
 * inspected so far counts as an argument. */
static void add_adoptions(cuw_decoder *in, cuw_val own) {
    enum { MOST_ARGUMENTS = 8 };
    const cuw_ptx_statement *first = in->routine->function->statements;
    cuw_val seen[MOST_ARGUMENTS + 1] = {own};
    size_t count = 1;
    for (const cuw_ptx_statement *at = in->statement; at >= first && in->statement - at < REACH;
         at--)
        for (int k = 1; k < at->operand_count && count <= MOST_ARGUMENTS; k++) {
            const cuw_ptx_operand *operand = &at->operands[k];
            if (!is_inspected(at, operand) || !shares_place(in, at))
                continue;
            cuw_val argument = seen[count] = cuw_register(in, operand);
            size_t known = 0;
            while (seen[known] != argument)
                known++;
            if (known < count || cuw_is_wide(in, argument) != cuw_is_wide(in, own))
                continue;
            count++;
            cuw_add_op(in, (cuw_op){.step = adopt_marks,
                                    .result = own,
                                    .inputs = {own, argument},
                                    .flow = CUW_FLOW_OWN});
        }
}

void cuw_add_math_result(cuw_decoder *in) {
    const cuw_ptx_statement *statement = in->statement;
    int passed;
    if (!cuw_ptx_is(statement, " selp mov add or xor ") ||
        statement->operands->kind != CUW_PTX_REGISTER)
        return;
    uint64_t exponent = classify(in, &passed);
    bool joins_integers = moves_bits_of_float(statement, statement->operands);
    if ((!exponent && !joins_integers) ||
        !(is_whole_math_function(in) ||
          is_in_inlined_math_function(in, has_library_nan(statement))))
        return;
    cuw_val own = cuw_register(in, statement->operands);
    if (exponent)
        add_birth(in, own, passed, exponent);
    if (!cuw_ptx_is(statement, " or xor "))
        add_adoptions(in, own);
}
