/* Reads an instruction's modifiers and operands. */
#include "ptx/execute/decode/decoder.h"

int cuw_take(cuw_decoder *in, const char *list) {
    for (cuw_span *at = in->modifiers; at < in->modifiers + in->modifier_count; at++) {
        int place = cuw_span_index_in(*at, list);
        if (place) {
            memmove(at, at + 1, (size_t)(in->modifiers + --in->modifier_count - at) * sizeof *at);
            return place;
        }
    }
    return 0;
}

void cuw_take_all(cuw_decoder *in, const char *list) {
    while (cuw_take(in, list))
        continue;
}

cuw_scalar_type cuw_take_type(cuw_decoder *in) {
    enum { WIDTHS = 4, INTEGERS = 3 * WIDTHS };
    static const cuw_scalar_type others[] = {
        {CUW_IEEE, 16},   {CUW_IEEE, 32},         {CUW_IEEE, 64},     {CUW_IEEE, 16, true},
        {CUW_BFLOAT, 16}, {CUW_BFLOAT, 16, true}, {CUW_PREDICATE, 32}};
    int index =
        cuw_take(
            in,
            " b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f16 f32 f64 f16x2 bf16 bf16x2 pred ") -
        1;
    if (!cuw_require(in, index >= 0))
        return CUW_U32;
    return index < INTEGERS ? (cuw_scalar_type){index / WIDTHS, 8U << index % WIDTHS}
                            : others[index - INTEGERS];
}

cuw_scalar_type cuw_take_integer_type(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_type(in);
    cuw_require(in, type.kind <= CUW_SIGNED && type.bits >= 16);
    return type;
}

const cuw_ptx_operand *cuw_operand(cuw_decoder *in, int position) {
    static const cuw_ptx_operand missing = {{"0", 1}, .kind = CUW_PTX_NUMBER};
    const cuw_ptx_operand *found = cuw_ptx_operand_at(in->statement, position);
    in->positions_used = position < in->positions_used ? in->positions_used : position + 1;
    return cuw_require(in, found) ? found : &missing;
}

int cuw_operands_at(const cuw_decoder *in, int position) {
    int count = 0;
    for (int i = 0; i < in->statement->operand_count; i++)
        count += in->statement->operands[i].position == position;
    return count;
}

/* Vector registers and 128-bit registers are unsupported. */
cuw_val cuw_register(cuw_decoder *in, const cuw_ptx_operand *operand) {
    if (!cuw_require(in, operand->kind == CUW_PTX_REGISTER && operand->symbol->bytes <= 8 &&
                             operand->symbol->bytes == cuw_ptx_type_bytes(operand->symbol->type)))
        return K32(0);
    cuw_val *known = &in->registers[operand->reg];
    if (!*known) {
        *known = cuw_new_value(in, operand->symbol->bytes == 8);
        in->values[*known].is_register = true;
    }
    return *known;
}

static bool is_float_literal(cuw_span text) {
    bool has_letter = text.length > 1 && *text.at == '0' && strchr("fFdD", text.at[1]);
    return has_letter || (text.length && strchr("-0123456789", *text.at) &&
                          memchr(text.at, '.', (size_t)text.length));
}

static cuw_val read_literal(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_scalar_type type) {
    uint64_t bits = (uint64_t)operand->value;
    if (is_float_literal(operand->text))
        cuw_require(in, cuw_float_literal(operand->text, type.bits, &bits));
    else
        cuw_require(in, operand->kind == CUW_PTX_NUMBER && (type.kind != CUW_IEEE || !bits));
    return cuw_constant(in, type.kind == CUW_PREDICATE ? -(uint64_t)(bits != 0) : bits,
                        type.bits == 64);
}

cuw_val cuw_read(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_scalar_type type) {
    bool is_literal = operand->kind == CUW_PTX_NUMBER || is_float_literal(operand->text);
    cuw_val value = is_literal                          ? read_literal(in, operand, type)
                    : operand->kind == CUW_PTX_REGISTER ? cuw_register(in, operand)
                                                        : cuw_named_value(in, operand);
    if (cuw_is_wide(in, value) != (type.bits == 64))
        value = type.bits == 64 ? OP(WIDEN, value) : OP(LOW_WORD, value);
    if (!is_literal && operand->value)
        value = OP(ADD, value, LIKE(value, operand->value));
    cuw_require(in, !operand->negated || type.kind == CUW_PREDICATE);
    return operand->negated ? OP(NOT, value) : value;
}

cuw_val cuw_extend(cuw_decoder *in, cuw_val value, cuw_scalar_type type) {
    return type.bits >= 32 || type.is_pair
               ? value
               : OP(EXTEND + (type.kind == CUW_SIGNED), value, K32(32 - type.bits));
}

cuw_val cuw_source(cuw_decoder *in, int position, cuw_scalar_type type) {
    const cuw_ptx_operand *operand = cuw_operand(in, position);
    cuw_require(in, cuw_operands_at(in, position) == 1 && !operand->in_address);
    return cuw_extend(in, cuw_read(in, operand, type), type);
}

void cuw_write(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_val value,
               cuw_scalar_type type) {
    if (cuw_span_is(operand->text, "_"))
        return;
    cuw_val to = cuw_register(in, operand);
    if (cuw_is_wide(in, to) && !cuw_is_wide(in, value))
        value = OP(WIDEN + (type.kind == CUW_SIGNED), value);
    cuw_assign(in, to, value);
}

void cuw_set_result(cuw_decoder *in, cuw_val value, cuw_scalar_type type) {
    cuw_require(in, cuw_operands_at(in, 0) == 1);
    cuw_write(in, cuw_operand(in, 0), value, type);
}
