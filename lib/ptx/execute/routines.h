/* A linked program's parts. */
#ifndef CUW_PTX_EXECUTE_ROUTINES_H
#define CUW_PTX_EXECUTE_ROUTINES_H

#include "ptx/execute/program.h"
#include "ptx/scopes.h"
#include <pthread.h>
#include <sys/types.h>

/* Generic addresses that no host has. A kernel's parameters lie high in local memory, and a
 * function's address stands for its index. */
#define CUW_SHARED_WINDOW ((uint64_t)1 << 52)
#define CUW_WINDOW_BYTES ((uint64_t)1 << 32)
#define CUW_LOCAL_WINDOW (CUW_SHARED_WINDOW + 2 * CUW_WINDOW_BYTES)
#define CUW_PARAMETERS_OFFSET ((uint64_t)1 << 30)
#define CUW_CODE_WINDOW (CUW_SHARED_WINDOW + 4 * CUW_WINDOW_BYTES)
enum { CUW_CODE_UNIT = 16 };

/* A block's shared arrays lie side by side on the host, but their addresses are multiples of this
 * stride apart. So an address tells which array it was computed from, even in a called function,
 * and its remainder is its offset on the host. */
enum { CUW_SHARED_STRIDE = 1 << 21 };

/* What a symbol stands for. */
typedef struct {
    const cuw_ptx_symbol *symbol; /* its definition, or null if no module has one */
    /* The index of a routine, of a global or constant variable, or of a shared one. For a local
     * variable or a parameter, its offset. */
    uint32_t place;
} cuw_definition;

typedef struct {
    cuw_ptx_module module;
    cuw_definition *definitions; /* by the symbol's number */
    cuw_scopes names;
} cuw_unit;

/* A function with a body. */
typedef struct cuw_routine {
    cuw_program *program;
    const cuw_unit *unit;
    const cuw_ptx_function *function;
    /* Its frame of local memory begins with its variables. Parameters follow: its own, unless it is
     * a kernel, and those of its calls. */
    size_t variable_bytes, frame_bytes, alignment;
    bool is_taken;    /* its address */
    unsigned effects; /* This caches cuw_effects_of_call, and is 0 until that is known. */
    struct cuw_code *_Atomic code;
    cuw_program_kernel *kernel;
} cuw_routine;

typedef struct {
    const cuw_unit *unit;
    const cuw_ptx_symbol *symbol;
} cuw_variable;

struct cuw_program {
    pthread_mutex_t lock; /* of the arena, once the program is linked */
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
    cuw_program *next; /* among those whose lines are counted */
    pid_t loaded_by;
};

static inline cuw_definition cuw_definition_of(const cuw_unit *unit, const cuw_ptx_symbol *symbol) {
    return unit->definitions[symbol->number];
}

/* Of a name at the top level of the unit. */
cuw_definition cuw_definition_named(const cuw_unit *unit, cuw_span name);

enum {
    CUW_MAY_SWAP = 1,  /* It can reach a compare-and-swap. */
    CUW_MAY_STORE = 2, /* It can write memory other than its thread's own. */
    CUW_EFFECTS_ARE_KNOWN = 4
};

/* kernels.c. Needs the program's lock. */
unsigned cuw_effects_of_call(const cuw_routine *caller, const cuw_ptx_operand *callee);

/* link.c. Returns the list of the programs that count their lines. They last until exit. */
const cuw_program *cuw_counted_programs(void);

/* The bits of a literal as a float of that width. False if the text is none. */
bool cuw_float_literal(cuw_span text, unsigned bits, uint64_t *value);

#endif
