/* Arithmetic on the bytes and half-words of a register: dot products and video instructions. */
#include "ptx/execute/decode/decoder.h"

static cuw_val element_of(cuw_decoder *in, cuw_val word, cuw_scalar_type type, unsigned bits,
                          unsigned index) {
    return cuw_extend(in, OP(SHIFT_RIGHT, word, K32(bits * index)),
                      (cuw_scalar_type){type.kind, bits});
}

/* Puts the low bits of `element` into a word whose bits are zero at that index. */
static cuw_val with_element(cuw_decoder *in, cuw_val word, cuw_val element, unsigned bits,
                            unsigned index) {
    return OP(OR, word, OP(SHIFT_LEFT, OP(AND, element, K32((1U << bits) - 1)), K32(bits * index)));
}

static void lower_dot_product(cuw_decoder *in) {
    enum { HIGH = 2 };
    unsigned count = cuw_ptx_is(in->statement, " dp4a ") ? 4 : 2,
             first = cuw_take(in, " lo hi ") == HIGH ? 2 : 0;
    cuw_scalar_type left = cuw_take_integer_type(in), right = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, left), b = cuw_source(in, 2, right),
            sum = cuw_source(in, 3, CUW_U32);
    for (unsigned i = 0; i < count; i++)
        sum = OP(MULTIPLY_ADD, element_of(in, a, left, 32 / count, i),
                 element_of(in, b, right, 8, first + i), sum);
    cuw_set_result(in, sum, left);
}

/* These are in the order of the opcodes. */
typedef enum { SUM, LEAST, GREATEST, DIFFERENCE, DISTANCE, AVERAGE, COMPARISON } element_operation;

#define PAIR_OPCODES " add min max "
#define VIDEO_OPCODES                                                                           \
    " vadd2 vadd4 vmin2 vmin4 vmax2 vmax4 vsub2 vsub4 vabsdiff2 vabsdiff4 vavrg2 vavrg4 vset2 " \
    "vset4 "

/* The elements have been extended, so each result is exact as a signed number. */
static cuw_val combine(cuw_decoder *in, element_operation operation, cuw_val a, cuw_val b) {
    switch (operation) {
    case SUM:
        return OP(ADD, a, b);
    case LEAST:
        return OP(SIGNED_LEAST, a, b);
    case GREATEST:
        return OP(SIGNED_GREATEST, a, b);
    case DIFFERENCE:
        return OP(SUBTRACT, a, b);
    case DISTANCE:
        return OP(SUBTRACT, OP(SIGNED_GREATEST, a, b), OP(SIGNED_LEAST, a, b));
    default: {
        /* An average is rounded away from zero. */
        cuw_val sum = OP(ADD, a, b), is_positive = OP(SHIFT_RIGHT, OP(NOT, sum), K32(31));
        return OP(SIGNED_SHIFT_RIGHT, OP(ADD, sum, is_positive), K32(1));
    }
    }
}

#define RELATIONS " eq ne lt ge gt le "

/* Gives 1 or 0. `relation` counts from 0 in RELATIONS, where each is followed by its opposite. */
static cuw_val compare(cuw_decoder *in, int relation, cuw_val a, cuw_val b) {
    cuw_val holds = relation < 2   ? OP(EQUAL, a, b)
                    : relation < 4 ? OP(SIGNED_LESS, a, b)
                                   : OP(SIGNED_LESS, b, a);
    return OP(AND, relation % 2 ? OP(NOT, holds) : holds, K32(1));
}

static cuw_val saturate(cuw_decoder *in, cuw_val value, cuw_scalar_type type, unsigned bits) {
    int64_t lowest = type.kind == CUW_SIGNED ? -(1L << (bits - 1)) : 0;
    return OP(SIGNED_LEAST, OP(SIGNED_GREATEST, value, LIKE(value, lowest)),
              LIKE(value, lowest + (1L << bits) - 1));
}

static void lower_pair(cuw_decoder *in) {
    element_operation operation = cuw_span_index_in(in->statement->opcode, PAIR_OPCODES) - 1;
    cuw_scalar_type type = {cuw_take(in, " u16x2 s16x2 ") == 1 ? CUW_UNSIGNED : CUW_SIGNED};
    bool is_clamped = cuw_take(in, " relu ");
    cuw_val a = cuw_source(in, 1, CUW_U32), b = cuw_source(in, 2, CUW_U32), result = K32(0);
    for (unsigned i = 0; i < 2; i++) {
        cuw_val element =
            combine(in, operation, element_of(in, a, type, 16, i), element_of(in, b, type, 16, i));
        result = with_element(in, result,
                              is_clamped ? OP(SIGNED_GREATEST, element, K32(0)) : element, 16, i);
    }
    cuw_set_result(in, result, CUW_U32);
}

/* Returns the digits of a suffix such as the one in "%r1.b3210", or no text if there is none. */
static cuw_span selector_of(cuw_decoder *in, int position) {
    cuw_span text = cuw_operand(in, position)->text;
    const char *dot = memchr(text.at, '.', (size_t)text.length), *end = text.at + text.length;
    return dot && cuw_require(in, end - dot > 2) ? (cuw_span){dot + 2, (int)(end - dot - 2)}
                                                 : (cuw_span){text.at, 0};
}

/* A selector has a digit for each element, the highest first. The digits count through the
 * elements of the first source and then those of the second. */
static cuw_val selected_element(cuw_decoder *in, int position, cuw_scalar_type type, unsigned bits,
                                unsigned index) {
    unsigned count = 32 / bits, from = (unsigned)(position - 1) * count + index;
    cuw_span digits = selector_of(in, position);
    if (digits.length && cuw_require(in, digits.length == (int)count))
        from = (unsigned)(digits.at[count - 1 - index] - '0');
    cuw_require(in, from < 2 * count);
    return element_of(in, cuw_source(in, from < count ? 1 : 2, CUW_U32), type, bits, from % count);
}

/* The destination's suffix lists the elements that are computed. The third source supplies the
 * other elements. With .add, the computed elements are added to the third source instead. */
static void lower_video(cuw_decoder *in) {
    int place = cuw_span_index_in(in->statement->opcode, VIDEO_OPCODES) - 1;
    element_operation operation = place / 2;
    unsigned bits = place % 2 ? 8 : 16;
    cuw_scalar_type type = operation == COMPARISON ? CUW_U32 : cuw_take_integer_type(in),
                    left = cuw_take_integer_type(in), right = cuw_take_integer_type(in);
    int relation = operation == COMPARISON ? cuw_take(in, RELATIONS) - 1 : 0;
    bool saturates = cuw_take(in, " sat "), accumulates = cuw_take(in, " add ");
    cuw_span mask = selector_of(in, 0);
    cuw_val rest = cuw_source(in, 3, CUW_U32), result = accumulates ? rest : K32(0);
    cuw_require(in, relation >= 0);
    for (unsigned i = 0; i < 32 / bits; i++) {
        cuw_val a = selected_element(in, 1, left, bits, i),
                b = selected_element(in, 2, right, bits, i);
        cuw_val element =
            operation == COMPARISON ? compare(in, relation, a, b) : combine(in, operation, a, b);
        element = saturates ? saturate(in, element, type, bits) : element;
        if (mask.length && !memchr(mask.at, (int)('0' + i), (size_t)mask.length))
            element = accumulates ? K32(0) : element_of(in, rest, CUW_U32, bits, i);
        result =
            accumulates ? OP(ADD, result, element) : with_element(in, result, element, bits, i);
    }
    cuw_set_result(in, result, CUW_U32);
}

/* ---- The scalar video instructions ----
 *
 * They are computed in 64 bits. A GPU emulates them, and for some forms its results are not those
 * that PTX describes. Those families of forms are unsupported. */

#define SCALAR_OPCODES " vadd vmin vmax vsub vabsdiff "

typedef struct {
    unsigned bits, index;
} word_part;

/* The part that a suffix such as the one in "%r1.h1" selects, or else the whole word. */
static word_part part_of(cuw_decoder *in, int position) {
    cuw_span digits = selector_of(in, position);
    if (!digits.length)
        return (word_part){32};
    word_part part = {digits.at[-1] == 'b' ? 8 : 16, (unsigned)(*digits.at - '0')};
    cuw_require(in,
                digits.length == 1 && strchr("bh", digits.at[-1]) && part.index < 32 / part.bits);
    return part;
}

static cuw_val widen(cuw_decoder *in, cuw_val word, cuw_scalar_type type) {
    return OP(WIDEN + (type.kind == CUW_SIGNED), word);
}

/* Leaves out the operand's minus sign, which only vmad may have. */
static cuw_val read_part(cuw_decoder *in, int position, cuw_scalar_type type) {
    cuw_ptx_operand operand = *cuw_operand(in, position);
    word_part part = part_of(in, position);
    operand.negated &= !cuw_ptx_is(in->statement, " vmad ");
    return widen(in, element_of(in, cuw_read(in, &operand, CUW_U32), type, part.bits, part.index),
                 type);
}

/* Saturates the value, and then combines it with the third source or inserts it into a part of that
 * source. `may_compare` allows the secondary operations .min and .max. */
static void finish_scalar(cuw_decoder *in, cuw_val value, cuw_scalar_type type, bool may_compare) {
    word_part part = part_of(in, 0);
    int second = cuw_take(in, may_compare ? PAIR_OPCODES : " add ");
    cuw_require(in, part.bits != 16 || !part.index);
    if (part.bits == 32 && cuw_take(in, " sat "))
        value = saturate(in, value, type, 32);
    if (second)
        value = combine(in, second - 1, value, widen(in, cuw_source(in, 3, CUW_U32), type));
    value = OP(LOW_WORD, value);
    if (part.bits < 32 && cuw_require(in, !second)) {
        uint32_t others = ~(((1U << part.bits) - 1) << part.bits * part.index % 32);
        value = with_element(in, OP(AND, cuw_source(in, 3, CUW_U32), K32(others)), value, part.bits,
                             part.index);
    }
    cuw_set_result(in, value, CUW_U32);
}

static void lower_scalar(cuw_decoder *in) {
    element_operation operation = cuw_span_index_in(in->statement->opcode, SCALAR_OPCODES) - 1;
    cuw_scalar_type type = cuw_take_integer_type(in), left = cuw_take_integer_type(in),
                    right = cuw_take_integer_type(in);
    bool only_chooses = operation == LEAST || operation == GREATEST;
    cuw_require(in,
                only_chooses || type.kind == CUW_SIGNED || !cuw_ptx_has(in->statement, " sat "));
    cuw_val a = read_part(in, 1, left), b = read_part(in, 2, right);
    finish_scalar(in, combine(in, operation, a, b), type,
                  (only_chooses || operation == DISTANCE) && left.kind == type.kind &&
                      right.kind == type.kind);
}

static void lower_scalar_comparison(cuw_decoder *in) {
    cuw_scalar_type left = cuw_take_integer_type(in), right = cuw_take_integer_type(in);
    cuw_val a = read_part(in, 1, left), b = read_part(in, 2, right);
    int relation = cuw_take(in, RELATIONS) - 1;
    cuw_require(in, relation >= 0);
    finish_scalar(in, OP(WIDEN, compare(in, relation, a, b)), CUW_U32, left.kind == CUW_UNSIGNED);
}

static void lower_scalar_shift(cuw_decoder *in) {
    enum { CLAMPS = 1 };
    cuw_scalar_type type = cuw_take_integer_type(in), left = cuw_take_integer_type(in);
    cuw_val a = read_part(in, 1, left),
            count = OP(LOW_WORD, read_part(in, 2, cuw_take_integer_type(in)));
    bool goes_left = cuw_ptx_is(in->statement, " vshl ");
    int mode = cuw_take(in, " clamp wrap ");
    cuw_require(in, mode && !(goes_left && cuw_ptx_has(in->statement, " sat ")));
    count = mode == CLAMPS ? OP(LEAST, count, K32(32)) : OP(AND, count, K32(31));
    finish_scalar(in, goes_left ? OP(SHIFT_LEFT, a, count) : OP(SIGNED_SHIFT_RIGHT, a, count), type,
                  !goes_left && left.kind == type.kind);
}

static cuw_val read_as_signed(cuw_decoder *in, int position, cuw_scalar_type type) {
    return OP(SIGNED_WIDEN, OP(LOW_WORD, read_part(in, position, type)));
}

/* A GPU multiplies and adds whole words as signed, whatever their types. */
static void lower_scalar_multiply_add(cuw_decoder *in) {
    cuw_take_integer_type(in);
    cuw_scalar_type left = cuw_take_integer_type(in), right = cuw_take_integer_type(in);
    bool negates_product = cuw_operand(in, 1)->negated != cuw_operand(in, 2)->negated,
         subtracts = cuw_operand(in, 3)->negated;
    bool is_signed =
        left.kind == CUW_SIGNED || right.kind == CUW_SIGNED || negates_product || subtracts;
    cuw_val a = read_as_signed(in, 1, left), b = read_as_signed(in, 2, right),
            c = read_as_signed(in, 3, CUW_U32), product = OP(MULTIPLY, a, b);
    cuw_val sum = negates_product ? OP(SUBTRACT, c, product) : OP(ADD + subtracts, product, c);
    int scale = cuw_take(in, " shr7 shr15 ");
    if (cuw_take(in, " po "))
        sum = OP(ADD, sum, K64(1));
    if (scale)
        sum = OP(SIGNED_SHIFT_RIGHT, sum, K32(8 * scale - 1));
    if (is_signed && cuw_take(in, " sat "))
        sum = saturate(in, sum, (cuw_scalar_type){CUW_SIGNED}, 32);
    cuw_set_result(in, OP(LOW_WORD, sum), CUW_U32);
}

const cuw_lowering_row cuw_packed_rows[] = {{" dp4a dp2a ", lower_dot_product},
                                            {VIDEO_OPCODES, lower_video},
                                            {SCALAR_OPCODES, lower_scalar},
                                            {" vset ", lower_scalar_comparison},
                                            {" vshl vshr ", lower_scalar_shift},
                                            {" vmad ", lower_scalar_multiply_add},
                                            {0}};
const cuw_lowering_row cuw_integer_pair_rows[] = {{PAIR_OPCODES, lower_pair}, {0}};
