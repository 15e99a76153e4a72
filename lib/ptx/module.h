/* A PTX module as parsed. Everything points into one copy of its text, with the comments blanked.
 */
#ifndef CUW_PTX_MODULE_H
#define CUW_PTX_MODULE_H

#include "ptx/arena.h"
#include <string.h>

#define CUW_PTX_MAX_BYTES (256 * CUW_MIB)
enum { CUW_PTX_MAX_NESTING = 64, CUW_PTX_MAX_REGISTERS = 1 << 21, CUW_PTX_MAX_OPERANDS = 512 };

typedef struct {
    const char *at;
    int length;
} cuw_span;

/* For "%.*s". */
#define CUW_SPAN(span) (span).length, (span).at

static inline bool cuw_span_is(cuw_span span, const char *text) {
    return span.length && *span.at == *text && !strncmp(span.at, text, (size_t)span.length) &&
           !text[span.length];
}

/* Returns a copy that ends with a null character. */
char *cuw_span_copy(cuw_arena *arena, cuw_span span);

typedef enum {
    CUW_PTX_GENERIC,
    CUW_PTX_GLOBAL,
    CUW_PTX_SHARED,
    CUW_PTX_LOCAL,
    CUW_PTX_CONST,
    CUW_PTX_PARAM,
    CUW_PTX_REG,
    CUW_PTX_CLUSTER, /* the shared memory of any block of the cluster */
    CUW_PTX_SPACES
} cuw_ptx_space;

/* Without the dot. The generic space's is empty. */
extern const char *const cuw_ptx_space_names[CUW_PTX_SPACES];
/* The size of a fundamental type such as "u32", or 0. */
unsigned cuw_ptx_type_bytes(cuw_span type);

typedef enum {
    CUW_PTX_REGISTER,
    CUW_PTX_VARIABLE,
    CUW_PTX_FUNCTION,
    CUW_PTX_LABEL,
    CUW_PTX_NUMBER,
    CUW_PTX_NAME /* a special register, "_", or an expression that we do not evaluate */
} cuw_ptx_kind;

typedef struct {
    cuw_span name;
    cuw_ptx_kind kind;
    cuw_ptx_space space;
    size_t bytes, alignment;  /* no bytes: a predicate, or an array of unknown size */
    bool is_extern, is_taken; /* the second: a function's address is used other than to call it */
    unsigned number;          /* among the module's variables and functions */
    int parameter;            /* its place among its function's, from 1; else 0 */
    unsigned index; /* a label's statement, or the number of the first register of that name */
    unsigned count; /* of the registers that "%r<count>" declares */
    bool is_visible, is_managed; /* the first: to other modules */
    cuw_span type, initialiser;  /* as in "u32"; and what follows "=" */
} cuw_ptx_symbol;

/* Tells whether the variable is one of the compiler's string literals or tables. Those are never
 * written, and the host cannot name them. */
bool cuw_ptx_is_literal(const cuw_ptx_symbol *variable);

/* A vector, an address, a list and "a|b" are each several operands with the same position. */
typedef struct {
    cuw_span text; /* without the offset */
    const cuw_ptx_symbol *symbol;
    int64_t value; /* of an integer, or the offset that is added to a name */
    unsigned reg;  /* a register's number in its function */
    uint8_t kind, position;
    bool in_address, negated;
} cuw_ptx_operand;

typedef enum {
    CUW_PTX_INSTRUCTION,
    CUW_PTX_DIRECTIVE,
    CUW_PTX_LABELLING,
    CUW_PTX_BRACE
} cuw_ptx_statement_kind;

typedef struct {
    cuw_span text;
    cuw_span opcode, modifiers; /* as in "ld" and ".global.f32"; a directive's name is its opcode */
    cuw_ptx_operand *operands;  /* the guard, if there is one, is the last */
    unsigned location;
    uint16_t operand_count; /* without the guard */
    uint8_t kind, depth;    /* of braces within the function's own */
    bool guarded;
} cuw_ptx_statement;

/* Location 0 is unknown. */
typedef struct {
    unsigned file, line, column;
    unsigned inlined_at; /* an earlier location, or 0 */
    cuw_span function;   /* of inlined code: the label of its name */
} cuw_ptx_location;

typedef struct {
    const cuw_ptx_symbol *symbol;
    cuw_span header; /* all before the body or the semicolon; the name lies in it */
    cuw_span name;
    bool is_kernel, has_body;
    bool is_debug; /* It was compiled with -G. */
    size_t parameter_count, parameter_bytes, register_count, statement_count;
    cuw_ptx_statement *statements;
    /* The numbers of its own variables: first its results, then its parameters, then the rest. */
    size_t first_symbol, end_symbol, result_count;
    size_t most_threads; /* in a block, or 0 */
    /* These are zero unless a directive sets them. */
    unsigned required_block[3], required_cluster[3], most_registers;
    bool blocks_are_clusters;
} cuw_ptx_function;

/* A function, or else a declaration or directive. Debugging information is no item. */
typedef struct {
    cuw_span text;
    cuw_ptx_function *function;
    size_t first_variable, end_variable; /* the numbers of the variables that it declares */
} cuw_ptx_item;

typedef struct {
    cuw_span key; /* a file's number, or a label in .debug_str */
    const char *text;
} cuw_ptx_string;

typedef struct {
    int version, architecture; /* as in 85 and 90 */
    cuw_span target;           /* as in "sm_90a" */
    size_t item_count, symbol_count, location_count, string_count;
    cuw_ptx_item *items;
    const cuw_ptx_symbol **symbols; /* by their numbers */
    cuw_ptx_location *locations;
    cuw_ptx_string *strings;
} cuw_ptx_module;

/* These two return an empty text if the module has no such string. */
const char *cuw_ptx_string_of(const cuw_ptx_module *module, cuw_span key);
const char *cuw_ptx_file_name(const cuw_ptx_module *module, unsigned file);

/* Tells whether two locations have one source position, and are inlined at the same positions. */
bool cuw_ptx_is_same_place(const cuw_ptx_module *module, unsigned first, unsigned second);

/* Fails through the arena, with the line and the cause. Only 64-bit addresses are read. */
void cuw_ptx_parse(cuw_arena *arena, const char *text, size_t bytes, cuw_ptx_module *module);

#endif
