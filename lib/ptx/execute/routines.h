/* The internal structure of a linked program: its modules, functions and variables. */
#ifndef CUW_PTX_EXECUTE_ROUTINES_H
#define CUW_PTX_EXECUTE_ROUTINES_H

#include "ptx/execute/program.h"
#include "ptx/scopes.h"
#include <pthread.h>
#include <sys/types.h>

/* Shared memory, local memory and code get ranges of generic addresses that no host pointer can
 * have. A kernel's parameters lie at a high offset in local memory, and a function's address
 * encodes its index. */
#define CUW_SHARED_WINDOW ((uint64_t)1 << 52)
#define CUW_WINDOW_BYTES ((uint64_t)1 << 32)
#define CUW_LOCAL_WINDOW (CUW_SHARED_WINDOW + 2 * CUW_WINDOW_BYTES)
#define CUW_PARAMETERS_OFFSET ((uint64_t)1 << 30)
#define CUW_CODE_WINDOW (CUW_SHARED_WINDOW + 4 * CUW_WINDOW_BYTES)
enum { CUW_CODE_UNIT = 16 };

/* A block's shared arrays lie side by side on the host, but each array's address is its offset
 * there plus a different multiple of this stride. So an address tells which array it was computed
 * from, even in a called function, and the address modulo the stride is the offset on the host. */
enum { CUW_SHARED_STRIDE = 1 << 21 };

/* The result of resolving a symbol. */
typedef struct {
    const cuw_ptx_symbol *symbol; /* The defining symbol, or null if no module defines it. */
    /* The index of a routine, of a global or constant variable, or of a shared one. For a local
     * variable or a parameter, its offset. */
    uint32_t place;
} cuw_definition;

typedef struct {
    cuw_ptx_module module;
    cuw_definition *definitions; /* Is indexed by a symbol's number. */
    cuw_scopes names;
} cuw_unit;

/* A function with a body. */
typedef struct cuw_routine {
    cuw_program *program;
    const cuw_unit *unit;
    const cuw_ptx_function *function;
    /* The function's frame in local memory begins with its local variables. Then come its own
     * parameters, unless it is a kernel, and the parameters of the calls that it makes. */
    size_t variable_bytes, frame_bytes, alignment;
    bool is_taken;    /* The program takes the function's address. */
    unsigned effects; /* This caches cuw_effects_of_call, and is 0 until that is known. */
    struct cuw_code *_Atomic code;
    cuw_program_kernel *kernel;
} cuw_routine;

typedef struct {
    const cuw_unit *unit;
    const cuw_ptx_symbol *symbol;
} cuw_variable;

struct cuw_program {
    pthread_mutex_t lock; /* Guards the arena, once the program is linked. */
    cuw_arena arena;
    const struct cuw_lane_table *lanes;
    unsigned watches;
    bool shares_a_device;
    size_t unit_count, routine_count, variable_count, shared_count, kernel_count;
    cuw_unit *units;
    cuw_routine *routines;
    cuw_variable *variables;
    const cuw_ptx_symbol **shared;
    const char **kernel_names;
    cuw_program *next; /* The next program in the list of those that count their lines. */
    pid_t loaded_by;
};

static inline cuw_definition cuw_definition_of(const cuw_unit *unit, const cuw_ptx_symbol *symbol) {
    return unit->definitions[symbol->number];
}

/* Resolves a name that is declared at the top level of the unit. */
cuw_definition cuw_definition_named(const cuw_unit *unit, cuw_span name);

enum {
    CUW_MAY_SWAP = 1,  /* The call can reach a compare-and-swap. */
    CUW_MAY_STORE = 2, /* The call can write memory other than its thread's own. */
    CUW_EFFECTS_ARE_KNOWN = 4
};

/* kernels.c. Returns the flags above for a call. The program's lock must be held. */
unsigned cuw_effects_of_call(const cuw_routine *caller, const cuw_ptx_operand *callee);

/* link.c. Returns the list of the programs that count their lines. They last until exit. */
const cuw_program *cuw_counted_programs(void);

/* Converts a literal to the bits of a float of that width. Returns false if the text is not a float
 * literal. */
bool cuw_float_literal(cuw_span text, unsigned bits, uint64_t *value);

#endif
