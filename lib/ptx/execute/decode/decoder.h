/* The decoder, which translates (lowers) one function's PTX instructions into ops. An instruction
 * is unsupported unless its lowering consumes every modifier and understands every operand, so
 * nothing is ever misread. */
#ifndef CUW_PTX_EXECUTE_DECODE_DECODER_H
#define CUW_PTX_EXECUTE_DECODE_DECODER_H

#include "ptx/execute/schedule/machine.h"
#include "ptx/uses.h"

/* The index of a value, which is a register, a constant or an op's result. 0 means no value. */
typedef uint32_t cuw_val;

typedef struct {
    enum { CUW_BITS, CUW_UNSIGNED, CUW_SIGNED, CUW_IEEE, CUW_BFLOAT, CUW_PREDICATE } kind;
    unsigned bits; /* The width of one element. */
    bool is_pair;
} cuw_scalar_type;

#define CUW_U32 ((cuw_scalar_type){CUW_UNSIGNED, 32})
#define CUW_U64 ((cuw_scalar_type){CUW_UNSIGNED, 64})
#define CUW_PRED ((cuw_scalar_type){CUW_PREDICATE, 32})

typedef struct {
    bool is_wide, is_constant, is_register;
    bool is_invariant; /* The value is computed by the function's prologue. */
    uint64_t bits;
} cuw_value_facts;

enum { CUW_MOST_MODIFIERS = 16, CUW_RECENT_CONSTANTS = 509 };

/* The state while one function is decoded. Until slots are assigned, an op's result and inputs are
 * cuw_val indices. */
typedef struct {
    /* `arena` is for scratch data, and `kept` for data that the code points to. */
    cuw_arena *arena, *kept;
    const cuw_routine *routine;
    const cuw_lane_table *lanes;
    cuw_origins origins;
    size_t op_count, prologue_count, value_count, window_count, block_count;
    cuw_op *ops, *prologue;
    cuw_value_facts *values;
    /* The value of each PTX register, and of each root pointer of kind CUW_ROOT_LOADED (see
     * ptx/origins.h). */
    cuw_val *registers, *roots;
    bool *is_read;        /* For each register, whether any instruction reads it. */
    const uint16_t *uses; /* How each statement's results are used, if accesses are traced. */
    cuw_val carry, recent_constants[CUW_RECENT_CONSTANTS];
    unsigned instructions;
    cuw_targets targets;

    const cuw_ptx_statement *statement;
    cuw_span modifiers[CUW_MOST_MODIFIERS]; /* The modifiers that are not yet consumed. */
    int modifier_count, positions_used;
    bool is_unsupported;
    bool traces_stores; /* The instruction's access may be to shared or global memory. */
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

/* Consumes the first of the instruction's modifiers that is in the space-separated list. Returns
 * its position in the list, counted from 1, or 0 if there is none. */
int cuw_take(cuw_decoder *in, const char *list);
void cuw_take_all(cuw_decoder *in, const char *list);
cuw_scalar_type cuw_take_type(cuw_decoder *in);
/* Consumes a type, which must be an integer of 16, 32 or 64 bits. */
cuw_scalar_type cuw_take_integer_type(cuw_decoder *in);

/* Returns the first operand at the position (a vector has several). If there is none, this makes
 * the instruction unsupported and returns a dummy. */
const cuw_ptx_operand *cuw_operand(cuw_decoder *in, int position);
int cuw_operands_at(const cuw_decoder *in, int position);

cuw_val cuw_register(cuw_decoder *in, const cuw_ptx_operand *operand);
/* Reads an operand as a value of 32 or 64 bits. For a narrower type, the upper bits are
 * arbitrary. */
cuw_val cuw_read(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_scalar_type type);
/* Reads the operand at the position, and extends a narrower type to 32 bits. */
cuw_val cuw_source(cuw_decoder *in, int position, cuw_scalar_type type);
cuw_val cuw_extend(cuw_decoder *in, cuw_val value, cuw_scalar_type type);
/* Writes the value to a register, and extends it by the type if the register is wider. The value
 * must not be used afterwards, as with cuw_assign. */
void cuw_write(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_val value,
               cuw_scalar_type type);
void cuw_set_result(cuw_decoder *in, cuw_val value, cuw_scalar_type type);

/* ---- values.c ---- */

cuw_val cuw_new_value(cuw_decoder *in, bool is_wide);
cuw_val cuw_constant(cuw_decoder *in, uint64_t bits, bool is_wide);
/* The operation's form is chosen by the width of its first input. */
cuw_val cuw_compute(cuw_decoder *in, cuw_operation operation, const cuw_val inputs[3]);
/* Assigns the value to `to`. The value must not be used afterwards, since the op that computes it
 * may be changed to write `to` directly. */
void cuw_assign(cuw_decoder *in, cuw_val to, cuw_val value);
/* Appends an op. The returned pointer is valid until the next op is added. */
cuw_op *cuw_add_op(cuw_decoder *in, cuw_op op);
/* Adds a step that has a result. */
cuw_val cuw_add_step(cuw_decoder *in, bool is_wide, cuw_op op);
/* Returns a copy of the data that lasts as long as the code. */
void *cuw_keep_copy(cuw_decoder *in, const void *data, size_t bytes);

static inline bool cuw_is_wide(const cuw_decoder *in, cuw_val value) {
    return in->values[value].is_wide;
}

/* Shorthands for the lowerings, which all call their decoder `in`. OP adds a computation. K32 and
 * K64 make constants, and LIKE makes a constant as wide as the given value. */
#define OP(name, ...) cuw_compute(in, CUW_OP_##name, (const cuw_val[3]){__VA_ARGS__})
#define K32(bits) cuw_constant(in, (uint32_t)(bits), false)
#define K64(bits) cuw_constant(in, (uint64_t)(bits), true)
#define LIKE(value, bits) cuw_constant(in, (uint64_t)(bits), cuw_is_wide(in, value))

/* ---- names.c ---- */

/* Returns the value of a special register, the address of a variable within its own state space, or
 * the address of a function. */
cuw_val cuw_named_value(cuw_decoder *in, const cuw_ptx_operand *operand);
/* Returns the offset that turns an address in that space into a generic address. */
uint64_t cuw_space_base(cuw_ptx_space space);
/* The generic address of a variable that has a definition. */
uint64_t cuw_variable_address(const cuw_running *run, cuw_definition variable);

/* ---- halves.c: floats of every width as doubles ---- */

/* Returns a float, or one element of a pair, as a float of 32 or 64 bits that has the same
 * value. */
cuw_val cuw_float_unpack(cuw_decoder *in, cuw_val value, cuw_scalar_type type, int element,
                         bool flushes);
/* Rounds a float of 32 or 64 bits to the type. */
cuw_val cuw_float_pack(cuw_decoder *in, cuw_val value, cuw_scalar_type type, cuw_rounding rounding,
                       bool flushes);
cuw_val cuw_join_halves(cuw_decoder *in, cuw_val low, cuw_val high);
/* Applies .sat or .relu. */
cuw_val cuw_float_clamp(cuw_decoder *in, cuw_val value, int how);
#define CUW_CLAMPS " sat relu "
/* Is like cuw_compute, under the given rounding mode. */
cuw_val cuw_compute_rounded(cuw_decoder *in, cuw_operation operation, const cuw_val inputs[3],
                            cuw_rounding rounding);

/* ---- math_results.c ---- */

/* Is called after an instruction has been lowered. It adds ops that mark the result if that is a
 * NaN or an infinity from one of CUDA's math functions. */
void cuw_add_math_result(cuw_decoder *in);

/* ---- line_counts.c ---- */

/* Is called before each instruction. It adds a counting op at the start of a basic block. */
void cuw_add_line_count(cuw_decoder *in);

/* ---- branches.c ---- */

/* The `number` of a jump is the index of its target op. */
cuw_step cuw_jump, cuw_jump_if, cuw_jump_unless;
/* Adds an op that detects a spin loop: it yields if the same value keeps being read from the same
 * address. */
void cuw_add_poll(cuw_decoder *in, cuw_val value, cuw_val address);
/* Delays the detection of a spin loop, because the warp has done something that another warp may be
 * waiting for. */
void cuw_note_warp_activity(cuw_warp *warp);

/* ---- calls.c and services.c ---- */

cuw_step cuw_return_from_call;

/* Describes a call. `places` lists its results and then its arguments, in the caller's frame. */
typedef struct {
    const cuw_routine *callee; /* Null for an indirect call or a service. */
    size_t result_count, count;
    cuw_definition *places;
    const struct cuw_memory_site *site; /* The site of the reads that a service makes. */
    uint16_t uses;                      /* How the results are used. */
} cuw_call_site;

/* Adds a call of a service, which is a function that the device provides, such as vprintf. */
void cuw_add_service(cuw_decoder *in, cuw_span name, cuw_call_site *call);

/* ---- collectives.c ---- */

/* The step that gives each lane its result from the preceding collective or barrier. */
cuw_step cuw_receive;
void cuw_add_warp_barrier(cuw_decoder *in);

#endif
