/* Turns one function's instructions into ops. An instruction is unsupported unless its lowering
 * takes every modifier and understands every operand, so nothing is ever misread. */
#ifndef CUW_PTX_EXECUTE_DECODE_DECODER_H
#define CUW_PTX_EXECUTE_DECODE_DECODER_H

#include "ptx/execute/schedule/machine.h"
#include "ptx/uses.h"

/* A register, a constant or an op's result. 0 is none. */
typedef uint32_t cuw_val;

typedef struct {
    enum { CUW_BITS, CUW_UNSIGNED, CUW_SIGNED, CUW_IEEE, CUW_BFLOAT, CUW_PREDICATE } kind;
    unsigned bits; /* of one element */
    bool is_pair;
} cuw_scalar_type;

#define CUW_U32 ((cuw_scalar_type){CUW_UNSIGNED, 32})
#define CUW_U64 ((cuw_scalar_type){CUW_UNSIGNED, 64})
#define CUW_PRED ((cuw_scalar_type){CUW_PREDICATE, 32})

typedef struct {
    bool is_wide, is_constant, is_register;
    bool is_invariant; /* The prologue computes it. */
    uint64_t bits;
} cuw_value_facts;

enum { CUW_MOST_MODIFIERS = 16, CUW_RECENT_CONSTANTS = 509 };

/* Until slots are assigned, an op's result and inputs are values. */
typedef struct {
    cuw_arena *arena, *kept; /* for the work; and for what the code points to */
    const cuw_routine *routine;
    const cuw_lane_table *lanes;
    cuw_origins origins;
    size_t op_count, prologue_count, value_count, window_count, block_count;
    cuw_op *ops, *prologue;
    cuw_value_facts *values;
    cuw_val *registers, *roots; /* the second: the pointer that each loaded root has loaded */
    bool *is_read;              /* each register */
    const uint16_t *uses;       /* of each statement's results, if accesses are traced */
    cuw_val carry, recent_constants[CUW_RECENT_CONSTANTS];
    unsigned instructions;
    cuw_targets targets;

    const cuw_ptx_statement *statement;
    cuw_span modifiers[CUW_MOST_MODIFIERS]; /* those that have yet to be taken */
    int modifier_count, positions_used;
    bool is_unsupported;
    bool traces_stores; /* Its access may be in shared or global memory. */
} cuw_decoder;

typedef void cuw_lowering(cuw_decoder *in);

/* Each file of lowerings has a table, which ends with an empty row. */
typedef struct {
    const char *opcodes;
    cuw_lowering *lower;
} cuw_lowering_row;

extern const cuw_lowering_row cuw_integer_rows[], cuw_bit_rows[], cuw_float_rows[],
    cuw_comparison_rows[], cuw_conversion_rows[], cuw_move_rows[], cuw_load_rows[],
    cuw_atomic_rows[], cuw_copy_rows[], cuw_texture_rows[], cuw_surface_rows[], cuw_object_rows[],
    cuw_branch_rows[], cuw_call_rows[], cuw_collective_rows[], cuw_barrier_rows[],
    cuw_packed_rows[], cuw_integer_pair_rows[];

static inline bool cuw_watches(const cuw_decoder *in, unsigned what) {
    return in->routine->program->watches & what;
}

static inline uint16_t cuw_uses_of_statement(const cuw_decoder *in) {
    return in->uses ? in->uses[in->statement - in->routine->function->statements] : 0;
}

/* ---- operands.c ---- */

#define CUW_SPACE_MODIFIERS \
    " global shared shared::cta shared::cluster local const param param::entry param::func "
#define CUW_SCOPE_MODIFIERS " cta cluster gpu sys "

/* Makes the instruction unsupported unless the condition holds, which it returns. */
static inline bool cuw_require(cuw_decoder *in, bool condition) {
    in->is_unsupported |= !condition;
    return condition;
}

/* Takes the first modifier that is in the list, and returns its place there from 1; or 0. */
int cuw_take(cuw_decoder *in, const char *list);
void cuw_take_all(cuw_decoder *in, const char *list);
cuw_scalar_type cuw_take_type(cuw_decoder *in);
/* Of 16, 32 or 64 bits. */
cuw_scalar_type cuw_take_integer_type(cuw_decoder *in);

/* The first at the position. If there is none, the instruction is unsupported and gets a dummy. */
const cuw_ptx_operand *cuw_operand(cuw_decoder *in, int position);
int cuw_operands_at(const cuw_decoder *in, int position);

cuw_val cuw_register(cuw_decoder *in, const cuw_ptx_operand *operand);
/* In a slot of the type's width, with whatever lies above a narrower type's bits. */
cuw_val cuw_read(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_scalar_type type);
/* The same, by position, and extended to 32 bits. */
cuw_val cuw_source(cuw_decoder *in, int position, cuw_scalar_type type);
cuw_val cuw_extend(cuw_decoder *in, cuw_val value, cuw_scalar_type type);
/* Uses the value up. A wider register gets it extended as the type says. */
void cuw_write(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_val value,
               cuw_scalar_type type);
void cuw_set_result(cuw_decoder *in, cuw_val value, cuw_scalar_type type);

/* ---- values.c ---- */

cuw_val cuw_new_value(cuw_decoder *in, bool is_wide);
cuw_val cuw_constant(cuw_decoder *in, uint64_t bits, bool is_wide);
/* The operation's form is chosen by the width of its first input. */
cuw_val cuw_compute(cuw_decoder *in, cuw_operation operation, const cuw_val inputs[3]);
/* Uses the value up. */
void cuw_assign(cuw_decoder *in, cuw_val to, cuw_val value);
/* The pointer lasts until the next op is added. */
cuw_op *cuw_add_op(cuw_decoder *in, cuw_op op);
/* Adds a step that has a result. */
cuw_val cuw_add_step(cuw_decoder *in, bool is_wide, cuw_op op);
/* A copy that lasts as long as the code. */
void *cuw_keep_copy(cuw_decoder *in, const void *data, size_t bytes);

static inline bool cuw_is_wide(const cuw_decoder *in, cuw_val value) {
    return in->values[value].is_wide;
}

/* For the lowerings, which all call their decoder `in`. */
#define OP(name, ...) cuw_compute(in, CUW_OP_##name, (const cuw_val[3]){__VA_ARGS__})
#define K32(bits) cuw_constant(in, (uint32_t)(bits), false)
#define K64(bits) cuw_constant(in, (uint64_t)(bits), true)
#define LIKE(value, bits) cuw_constant(in, (uint64_t)(bits), cuw_is_wide(in, value))

/* ---- names.c ---- */

/* A special register, or the address of a variable in its own space or of a function. */
cuw_val cuw_named_value(cuw_decoder *in, const cuw_ptx_operand *operand);
/* What is added to an address in that space to make it generic. */
uint64_t cuw_window_of(cuw_ptx_space space);
/* The generic address of a variable that has a definition. */
uint64_t cuw_variable_address(const cuw_running *run, cuw_definition variable);

/* ---- halves.c: floats of every width as doubles ---- */

/* One element of a float or of a pair, as a float of 32 or 64 bits that has the same value. */
cuw_val cuw_float_unpack(cuw_decoder *in, cuw_val value, cuw_scalar_type type, int element,
                         bool flushes);
/* Rounds such a float to the type. */
cuw_val cuw_float_pack(cuw_decoder *in, cuw_val value, cuw_scalar_type type, cuw_rounding rounding,
                       bool flushes);
cuw_val cuw_join_halves(cuw_decoder *in, cuw_val low, cuw_val high);
/* Applies .sat or .relu. */
cuw_val cuw_float_clamp(cuw_decoder *in, cuw_val value, int how);
#define CUW_CLAMPS " sat relu "
/* The operation, under a rounding mode. */
cuw_val cuw_compute_rounded(cuw_decoder *in, cuw_operation operation, const cuw_val inputs[3],
                            cuw_rounding rounding);

/* ---- math_results.c ---- */

/* Follows a lowered instruction, and marks its result if that is a math function's NaN or infinity.
 */
void cuw_add_math_result(cuw_decoder *in);

/* ---- line_counts.c ---- */

/* Comes before each instruction. */
void cuw_add_line_count(cuw_decoder *in);

/* ---- branches.c ---- */

/* Their ops' numbers are those of the ops that they go to. */
cuw_step cuw_jump, cuw_jump_if, cuw_jump_unless;
/* Lets other groups run if the value has been the same several times in a row. */
void cuw_add_poll(cuw_decoder *in, cuw_val value, cuw_val address);
/* The warp has done something that another may be waiting for. */
void cuw_forget_polls(cuw_warp *warp);

/* ---- calls.c and services.c ---- */

cuw_step cuw_return;

/* A call's results and then its arguments, in the caller's frame. */
typedef struct {
    const cuw_routine *callee; /* or null */
    size_t result_count, count;
    cuw_definition *places;
    const struct cuw_memory_site *site; /* of what a service reads */
    uint16_t uses;                      /* of its results */
} cuw_call_site;

/* A call of a function that the device provides. */
void cuw_add_service(cuw_decoder *in, cuw_span name, cuw_call_site *call);

/* ---- collectives.c ---- */

/* Gives what the lanes have got at a collective or a barrier. */
cuw_step cuw_receive;
void cuw_add_warp_barrier(cuw_decoder *in);

#endif
