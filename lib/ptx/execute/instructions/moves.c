/* Moves, and conversions of addresses between state spaces. */
#include "ptx/execute/decode/decoder.h"

static void pack(cuw_decoder *in, cuw_scalar_type type, int count) {
    cuw_scalar_type element = {CUW_BITS, type.bits / (unsigned)count};
    const cuw_ptx_operand *parts = cuw_operand(in, 1);
    cuw_val words[2] = {0};
    for (unsigned i = 0; i < (unsigned)count; i++) {
        cuw_val part = cuw_extend(in, cuw_read(in, &parts[i], element), element);
        cuw_val *word = &words[i * element.bits / 32];
        *word = *word ? OP(OR, *word, OP(SHIFT_LEFT, part, K32(i * element.bits % 32))) : part;
    }
    cuw_set_result(in, words[1] ? OP(JOIN, words[0], words[1]) : words[0], type);
}

static void unpack(cuw_decoder *in, cuw_scalar_type type, int count) {
    unsigned bits = type.bits / (unsigned)count;
    cuw_val whole = cuw_source(in, 1, type);
    for (unsigned i = 0; i < (unsigned)count; i++) {
        cuw_val word = type.bits == 64 ? OP(LOW_WORD + (i * bits >= 32), whole) : whole;
        cuw_write(in, cuw_operand(in, 0) + i,
                  i * bits % 32 ? OP(SHIFT_RIGHT, word, K32(i * bits % 32)) : word, CUW_U32);
    }
}

static void lower_move(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_type(in);
    int results = cuw_operands_at(in, 0), sources = cuw_operands_at(in, 1),
        parts = results * sources;
    if (parts == 1)
        cuw_set_result(in, cuw_read(in, cuw_operand(in, 1), type), type);
    else if (cuw_require(in, (parts == 2 || parts == 4) && type.bits >= 8 * (unsigned)parts))
        (results > 1 ? unpack : pack)(in, type, parts);
}

static cuw_ptx_space take_space(cuw_decoder *in) {
    cuw_require(in, cuw_take(in, CUW_SPACE_MODIFIERS));
    return cuw_ptx_space_of(in->statement);
}

static void lower_convert_address(cuw_decoder *in) {
    uint64_t window = cuw_space_base(take_space(in));
    cuw_val address = cuw_source(in, 1, cuw_take_integer_type(in));
    cuw_require(in, cuw_is_wide(in, address));
    bool subtracts = cuw_take(in, " to ");
    cuw_set_result(in, window ? OP(ADD + subtracts, address, K64(window)) : address, CUW_U64);
}

/* isspacep.const is unsupported, because constant memory has addresses in global memory and cannot
 * be told from it. */
static void lower_is_in_space(cuw_decoder *in) {
    cuw_ptx_space space = take_space(in);
    uint64_t start = cuw_space_base(space) + (space == CUW_PTX_PARAM ? CUW_PARAMETERS_OFFSET : 0);
    cuw_val offset = OP(SUBTRACT, cuw_source(in, 1, CUW_U64), K64(start));
    cuw_require(in, space != CUW_PTX_CONST);
    cuw_set_result(in, OP(LESS, offset, K64(start ? CUW_PARAMETERS_OFFSET : CUW_SHARED_WINDOW)),
                   CUW_PRED);
}

const cuw_lowering_row cuw_move_rows[] = {{" mov ", lower_move},
                                          {" cvta ", lower_convert_address},
                                          {" isspacep ", lower_is_in_space},
                                          {0}};
