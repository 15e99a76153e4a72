/* The syntax tree of a PTX module. All spans point into one copy of the module's text, in which
 * comments are replaced by spaces. */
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

/* Expands to the two printf arguments that "%.*s" needs. */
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
    CUW_PTX_CLUSTER, /* The shared memory of any block in the cluster. */
    CUW_PTX_SPACES
} cuw_ptx_space;

/* A generic address may point into global memory too. */
static inline bool cuw_ptx_may_be_global(cuw_ptx_space space) {
    return space <= CUW_PTX_GLOBAL;
}

/* The names of the state spaces, without the dot. The name of the generic space is empty. */
extern const char *const cuw_ptx_space_names[CUW_PTX_SPACES];
/* Returns the size of a fundamental type such as "u32", or 0 for any other word. */
unsigned cuw_ptx_type_bytes(cuw_span type);

typedef enum {
    CUW_PTX_REGISTER,
    CUW_PTX_VARIABLE,
    CUW_PTX_FUNCTION,
    CUW_PTX_LABEL,
    CUW_PTX_NUMBER,
    CUW_PTX_NAME /* A special register, "_", or an expression that the parser does not evaluate. */
} cuw_ptx_kind;

typedef struct {
    cuw_span name;
    cuw_ptx_kind kind;
    cuw_ptx_space space;
    size_t bytes, alignment; /* `bytes` is 0 for a predicate or an array of unknown size. */
    /* `is_taken` means that a function's address is used other than in a direct call. */
    bool is_extern, is_taken;
    unsigned number; /* The index of a variable or function in the module's `symbols`. */
    int parameter;   /* The position in the function's parameter list, from 1; otherwise 0. */
    /* For a label, the index of its statement. For a register declaration, the number of the first
     * register that it declares. */
    unsigned index;
    unsigned count; /* The number of registers that "%r<count>" declares; otherwise 0. */
    bool is_visible, is_managed; /* `is_visible` means that other modules can link to the symbol. */
    cuw_span type, initialiser;  /* The type's name, such as "u32", and the text after "=". */
} cuw_ptx_symbol;

/* Tells whether the variable is one of the compiler's string literals or tables. Those are never
 * written, and the host cannot name them. */
bool cuw_ptx_is_literal(const cuw_ptx_symbol *variable);

/* The parser flattens operands: the elements of a vector, an address, an argument list or "a|b"
 * become separate operands that share one `position`. */
typedef struct {
    cuw_span text; /* The operand's text, without any offset that is added to a name. */
    const cuw_ptx_symbol *symbol;
    int64_t value; /* The value of an integer, or the offset that is added to a name. */
    unsigned reg;  /* The register's number within its function. */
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
    /* For example "ld" and ".global.f32". The opcode of a directive is the directive's name. */
    cuw_span opcode, modifiers;
    /* The guard predicate, if there is one, is stored after the last operand. */
    cuw_ptx_operand *operands;
    unsigned location;
    uint16_t operand_count; /* The guard is not counted. */
    /* `depth` counts the enclosing braces, without those of the function body. */
    uint8_t kind, depth;
    bool guarded;
} cuw_ptx_statement;

/* A source position from a .loc directive. Location 0 of a module means "unknown". */
typedef struct {
    unsigned file, line, column;
    /* For inlined code, the index of the call's location, which is lower; otherwise 0. */
    unsigned inlined_at;
    cuw_span function; /* For inlined code, the .debug_str label of the function's name. */
} cuw_ptx_location;

typedef struct {
    const cuw_ptx_symbol *symbol;
    cuw_span header; /* The text before the body or the semicolon, which includes `name`. */
    cuw_span name;
    bool is_kernel, has_body;
    bool is_debug; /* The function was compiled with -G. */
    size_t parameter_count, parameter_bytes, register_count, statement_count;
    cuw_ptx_statement *statements;
    /* The function's own variables have the symbol numbers [first_symbol, end_symbol). The results
     * come first, then the parameters, then the other variables. */
    size_t first_symbol, end_symbol, result_count;
    /* The maximum number of threads in a block, or 0 if no directive sets it. */
    size_t most_threads;
    /* These are zero unless a directive sets them. */
    unsigned required_block[3], required_cluster[3], most_registers;
    bool blocks_are_clusters;
} cuw_ptx_function;

/* A top-level function, declaration or directive. Debug information is not stored as items. */
typedef struct {
    cuw_span text;
    cuw_ptx_function *function;
    /* The range of symbol numbers of the variables that the item declares. */
    size_t first_variable, end_variable;
} cuw_ptx_item;

typedef struct {
    cuw_span key; /* A source file's number, or a label in .debug_str. */
    const char *text;
} cuw_ptx_string;

typedef struct {
    int version, architecture; /* For example, 85 for PTX 8.5 and 90 for sm_90. */
    cuw_span target;           /* For example, "sm_90a". */
    size_t item_count, symbol_count, location_count, string_count;
    cuw_ptx_item *items;
    const cuw_ptx_symbol **symbols; /* Indexed by symbol number. */
    cuw_ptx_location *locations;
    cuw_ptx_string *strings;
} cuw_ptx_module;

/* These two functions return an empty string if the module has no such string. */
const char *cuw_ptx_string_of(const cuw_ptx_module *module, cuw_span key);
const char *cuw_ptx_file_name(const cuw_ptx_module *module, unsigned file);

/* Tells whether two locations have the same source position and the same chain of inlined calls. */
bool cuw_ptx_is_same_place(const cuw_ptx_module *module, unsigned first, unsigned second);

/* Parses a module, which must have ".address_size 64". An error fails through the arena, with the
 * line number and the cause. */
void cuw_ptx_parse(cuw_arena *arena, const char *text, size_t bytes, cuw_ptx_module *module);

#endif
