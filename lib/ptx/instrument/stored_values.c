/* For --warn-nan: tests the floats that a function stores in global memory.
 *
 * Newer compilers store floats as untyped bits, so the type comes from the instructions that set
 * the register. Constants, arguments and values that are merely copied from global memory are not
 * tested, since a NaN among those is a deliberate marker or was stored earlier. */
#include "ptx/instrument/checks.h"
#include "ptx/instrument/rewrite.h"

typedef struct {
    unsigned bytes;
    uint32_t exponent; /* The mask of the exponent bits in the most significant 32-bit word. */
} float_type;

#define TYPE_NAMES " f16 bf16 f32 f64 "
static const float_type types[] = {{0}, {2, 0x7c00}, {2, 0x7f80}, {4, 0x7f800000}, {8, 0x7ff00000}};

/* Returns the index in `types` of the result's type, which is the first type among the
 * modifiers. */
static uint8_t named_type(const cuw_ptx_statement *statement) {
    for (cuw_span modifier = {statement->modifiers.at, 0};
         cuw_ptx_next_modifier(statement, &modifier);)
        if (cuw_ptx_type_bytes(modifier) || cuw_span_is(modifier, "bf16"))
            return (uint8_t)cuw_span_index_in(modifier, TYPE_NAMES);
    return 0;
}

static uint8_t type_of_result(const cuw_rewrite *rewrite, const cuw_ptx_statement *statement) {
    if (cuw_ptx_is(statement, " mov selp shfl ")) {
        for (int k = 1; k < statement->operand_count; k++) {
            const cuw_ptx_operand *source = &statement->operands[k];
            if (source->kind == CUW_PTX_REGISTER && rewrite->float_types[source->reg] &&
                source->symbol->bytes == statement->operands->symbol->bytes)
                return rewrite->float_types[source->reg];
        }
        return 0;
    }
    if (!cuw_ptx_is(statement, " ld ldu "))
        return cuw_ptx_is(statement, " setp testp set ") ? 0 : named_type(statement);
    cuw_ptx_space space = cuw_ptx_space_of(statement);
    const cuw_ptx_operand *address = cuw_ptx_operand_at(statement, 1);
    bool is_argument =
        rewrite->function->is_kernel && address && address->symbol && address->symbol->parameter;
    return space == CUW_PTX_GLOBAL || space == CUW_PTX_CONST || is_argument ? 0
                                                                            : named_type(statement);
}

/* Infers the float type of each register. In a loop, a move may copy a value that a later statement
 * computes, so several rounds may be needed. */
static void find_float_registers(cuw_rewrite *rewrite) {
    enum { MOST_ROUNDS = 4 };
    const cuw_ptx_function *function = rewrite->function;
    rewrite->float_types = cuw_arena_alloc(rewrite->arena, function->register_count, 1);
    bool has_changed = true;
    for (int round = 0; has_changed && round < MOST_ROUNDS; round++) {
        has_changed = false;
        for (size_t i = 0; i < function->statement_count; i++) {
            const cuw_ptx_statement *statement = &function->statements[i];
            for (int k = cuw_ptx_results(statement); k--;) {
                const cuw_ptx_operand *result = &statement->operands[k];
                if (result->kind != CUW_PTX_REGISTER || rewrite->float_types[result->reg] ||
                    statement->operands->kind != CUW_PTX_REGISTER)
                    continue;
                uint8_t type = type_of_result(rewrite, statement);
                if (type && types[type].bytes == result->symbol->bytes) {
                    rewrite->float_types[result->reg] = type;
                    has_changed = true;
                }
            }
        }
    }
}

/* Returns the type of the operand if it is a float that the statement stores, and otherwise null.
 */
static const float_type *stored_type(const cuw_rewrite *rewrite, const cuw_ptx_statement *statement,
                                     const cuw_ptx_operand *operand) {
    int position = 1 + cuw_ptx_is(statement, " atom ");
    return operand->position == position && operand->kind == CUW_PTX_REGISTER &&
                   rewrite->float_types[operand->reg]
               ? &types[rewrite->float_types[operand->reg]]
               : NULL;
}

void cuw_plan_value_tests(cuw_rewrite *rewrite) {
    const cuw_ptx_function *function = rewrite->function;
    rewrite->float_types = NULL;
    if (!rewrite->tests_values || !rewrite->is_checked || rewrite->recurs)
        return;
    find_float_registers(rewrite);
    for (size_t i = 0; i < function->statement_count; i++) {
        const cuw_ptx_statement *statement = &function->statements[i];
        cuw_ptx_access accesses[2];
        bool stores_float = false;
        if (!cuw_ptx_is(statement, " st atom red ") || cuw_ptx_accesses(statement, accesses) != 1 ||
            !cuw_ptx_may_be_global(accesses->space) || accesses->address->kind == CUW_PTX_NAME)
            continue;
        for (int k = 0; k < statement->operand_count; k++)
            stores_float |= stored_type(rewrite, statement, &statement->operands[k]) != NULL;
        if (!stores_float)
            continue;
        cuw_check *test = cuw_arena_alloc(rewrite->arena, 1, sizeof *test);
        *test = (cuw_check){*accesses, CUW_CHECK_ADDRESS};
        test->site = cuw_plan_site(rewrite, statement, test) | CUW_SITE_VALUE;
        rewrite->statements[i].value_test = test;
    }
}

bool cuw_spoils_value_test(const cuw_rewrite *rewrite, size_t first, size_t index) {
    const cuw_ptx_statement *all = rewrite->function->statements, *statement = &all[index];
    for (int k = rewrite->float_types ? cuw_ptx_results(statement) : 0; k--;) {
        const cuw_ptx_operand *result = &statement->operands[k];
        if (result->kind != CUW_PTX_REGISTER ||
            rewrite->origins.registers[result->reg].definitions == 1)
            continue;
        for (size_t i = first; i < index; i++)
            for (int j = 0;
                 rewrite->statements[i].value_test && j < all[i].operand_count + all[i].guarded;
                 j++)
                if (all[i].operands[j].kind == CUW_PTX_REGISTER &&
                    all[i].operands[j].reg == result->reg)
                    return true;
    }
    return false;
}

/* Sets %cuw_low32 to the value's top word, and %cuw_in to whether the value is finite or is not
 * stored. */
static void write_test(cuw_rewrite *rewrite, const cuw_ptx_statement *store,
                       const cuw_ptx_operand *value, const float_type *type) {
    EMIT(rewrite,
         type->bytes == 8   ? "mov.b64 {%%cuw_room32, %%cuw_low32}, %.*s;\n"
         : type->bytes == 4 ? "mov.b32 %%cuw_low32, %.*s;\n"
                            : "mov.b32 %%cuw_low32, {%.*s, 0};\n",
         CUW_SPAN(value->text));
    EMIT(rewrite,
         "and.b32 %%cuw_room32, %%cuw_low32, %u;\nsetp.ne.u32 %%cuw_in, %%cuw_room32, %u;\n",
         type->exponent, type->exponent);
    if (store->guarded) {
        const cuw_ptx_operand *guard = &store->operands[store->operand_count];
        EMIT(rewrite, "@%s%.*s mov.pred %%cuw_in, 1;\n", guard->negated ? "" : "!",
             CUW_SPAN(guard->text));
    }
}

/* Writes code that logs a value that is not finite. A generic address is first tested for global
 * memory, because with -G local variables are also stored through generic addresses. */
static void write_record(cuw_rewrite *rewrite, const cuw_check *test, const float_type *type,
                         unsigned offset) {
    unsigned label = rewrite->labels++;
    const cuw_ptx_operand *address = test->access.address;
    EMIT(rewrite, "@%%cuw_in bra $cuw_finite%u;\n", label);
    cuw_write_address(rewrite, test, address->text, address->value + offset);
    if (!test->access.space)
        EMIT(rewrite, "isspacep.global %%cuw_in, %%cuw_at64;\n@!%%cuw_in bra $cuw_finite%u;\n",
             label);
    EMIT(rewrite,
         "and.b32 %%cuw_low32, %%cuw_low32, %u;\nsetp.ne.u32 %%cuw_in, %%cuw_low32, 0;\n"
         "selp.u32 %%cuw_low32, %d, %d, %%cuw_in;\nmov.u32 %%cuw_room32, 0;\n"
         "mov.u32 %%cuw_at32, %u;\nmov.u64 %%cuw_low64, 0;\nmov.u64 %%cuw_room64, 0x%" PRIx64 ";\n",
         (type->exponent & -type->exponent) - 1, CUW_FAULT_STORES_NAN, CUW_FAULT_STORES_INFINITY,
         type->bytes, test->site);
    cuw_write_call_of_judge(rewrite, "__cuw_");
    EMIT(rewrite, "$cuw_finite%u:\n", label);
}

/* Returns whether the statements store any float that is tested. */
static bool write_each_value(cuw_rewrite *rewrite, size_t first, size_t end, bool records) {
    bool any = false;
    for (size_t i = first; i < end; i++) {
        const cuw_ptx_statement *store = &rewrite->function->statements[i];
        const cuw_check *test = rewrite->statements[i].value_test;
        for (int k = 0; test && k < store->operand_count; k++) {
            const cuw_ptx_operand *value = &store->operands[k];
            const float_type *type = stored_type(rewrite, store, value);
            if (!type)
                continue;
            write_test(rewrite, store, value, type);
            if (records)
                write_record(rewrite, test, type,
                             (unsigned)(value - cuw_ptx_operand_at(store, value->position)) *
                                 type->bytes);
            else
                EMIT(rewrite, "and.pred %%cuw_ok, %s, %%cuw_in;\n", any ? "%cuw_ok" : "%cuw_in");
            any = true;
        }
    }
    return any;
}

bool cuw_write_value_tests(cuw_rewrite *rewrite, size_t first, size_t end) {
    if (!write_each_value(rewrite, first, end, false))
        return false;
    unsigned label = rewrite->labels++;
    EMIT(rewrite, "@%%cuw_ok bra $cuw_finite%u;\n", label);
    write_each_value(rewrite, first, end, true);
    EMIT(rewrite, "$cuw_finite%u:\n", label);
    return true;
}
