/* The routines of cuBLAS and cuSOLVER. Both follow the reference BLAS and LAPACK, so a row names
 * its parameters in the words of those, and most are computed by passing them on by name.
 *
 * A signature lists the parameters after the handle, with spaces between them. "A[]" is an array of
 * pointers to a batch's matrices, "alpha.re" is real in a complex routine, "info.host" lies in host
 * memory, and "-" is of no interest. In Fortran's, only complex routines have
 * "rwork_array.complex". */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_DENSE_DENSE_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_DENSE_DENSE_H

#include "entry/preload/libraries/library.h"
#include "entry/preload/libraries/numbers.h"

typedef enum {
    DENSE_NONE,
#define PARAMETER(name, ...) DENSE_##name,
#include "entry/preload/libraries/dense/dense_parameters.def"
#undef PARAMETER
    DENSE_PARAMETERS
} dense_parameter;

typedef enum {
    DENSE_IS_SIZE, /* It must not be negative. */
    DENSE_IS_INTEGER,
    DENSE_IS_LONG,   /* It has 64 bits in every routine. */
    DENSE_IS_CHOICE, /* Fortran takes a letter for it. */
    DENSE_IS_FLOAT,  /* It is passed by value. */
    DENSE_IS_SCALAR, /* It is passed by a pointer that follows the handle's pointer mode. */
    DENSE_IS_ARRAY,
    DENSE_IS_WORKSPACE /* Only LAPACK has it. */
} dense_kind;

typedef struct {
    const char *name;
    dense_kind kind;
    const char *letters;                /* for each value of a choice */
    dense_parameter step, batch_stride; /* of an array: its leading dimension or its increment */
} dense_parameter_facts;

extern const dense_parameter_facts dense_parameters[DENSE_PARAMETERS];

enum { DENSE_MOST_PARAMETERS = 24, DENSE_LONGEST_ROUTINE = 48 };

/* A signature, as it has been read. Each set has a bit for each parameter. */
typedef struct {
    size_t count;
    uint8_t order[DENSE_MOST_PARAMETERS];
    uint64_t present, pointer_arrays, reals, on_host, only_if_complex;
} dense_signature;

_Static_assert(DENSE_PARAMETERS <= 64, "a set has a bit for each parameter");

static inline bool dense_has(uint64_t set, dense_parameter parameter) {
    return set >> parameter & 1;
}

/* A call's arguments. The computation gets a copy. */
typedef struct {
    const struct dense_function *function;
    number_type type;
    bool has_no_work;    /* A size is zero. */
    bool lacks_pointers; /* An array of pointers could not be read when the call was made. */
    int64_t values[DENSE_PARAMETERS];                  /* A float's is its bits as a double. */
    double complex scalars[DENSE_s - DENSE_alpha + 1]; /* the bytes of those that lie on the host */
    /* Each array's first operand, plus 1, or 0. The members of a batch are `stride` bytes apart; or
     * with `is_listed`, each has an operand of its own. */
    struct dense_place {
        uint32_t operand;
        bool is_listed;
        size_t stride;
    } places[DENSE_PARAMETERS - DENSE_alpha];
} dense_arguments;

/* A call while its operands are described. */
typedef struct {
    dense_arguments arguments;
    library_call *call;
    const library_handle *handle;
    bool is_invalid, blocks;
    bool depends_on_values; /* With other values of its scalars it would have more operands. */
    const char *lacks;      /* If this is set, it says when the call is not provided. */
    size_t count, capacity;
    cuw_library_operand *operands, first_operands[12];
} dense_call;

/* One member of a batch, with the address on the host of each array and scalar. */
typedef struct {
    const dense_arguments *arguments;
    const int64_t *values;
    uintptr_t at[DENSE_PARAMETERS];
} dense_member;

/* The detail of a row. */
typedef struct {
    const char *signature;
    void (*describe)(dense_call *call);
    /* Fortran's routine without its letter for the type, or two with a slash: for real and for
     * complex types. With null it has the row's name. */
    const char *routine;
    const char
        *fortran; /* Its signature. With null it is the first, without what concerns batches. */
    const char *(*compute)(dense_member *member); /* With null it is dense_call_routine. */
} dense_row;

/* What is worked out once for each exported function. */
typedef struct dense_function {
    const dense_row *row;
    dense_signature signature, fortran;
    number_type type;
    bool has_long_integers;
    char routine[DENSE_LONGEST_ROUTINE]; /* Fortran's name for the exported function */
} dense_function;

/* ---- dense_signatures.c ---- */

dense_signature dense_read_signature(const char *text);
/* Returns null if memory has run out. */
const dense_function *dense_function_of(library_function *exported);
/* `routines` is as in dense_row. */
void dense_name_routine(char name[DENSE_LONGEST_ROUTINE], const char *routines, number_type type);

/* ---- dense.c ---- */

library_handler dense_handle;

#define ARGUMENT(name) (call->arguments.values[DENSE_##name])

/* These add an operand. Sizes are given as the parameters that hold them, so that a finding can
 * name them. A matrix's leading dimension must be at least its rows. */
void dense_matrix(dense_call *call, dense_parameter array, dense_parameter rows,
                  dense_parameter columns, unsigned effect);
void dense_vector(dense_call *call, dense_parameter array, dense_parameter length, unsigned effect);
/* The same for sizes that are computed from the parameters `first` and `second`. */
void dense_computed(dense_call *call, dense_parameter array, int64_t rows, int64_t columns,
                    dense_parameter first, dense_parameter second, unsigned effect);
/* The effect on an array that is multiplied by beta. */
unsigned dense_scaled_effect(const dense_call *call);
/* Whether the scalar is known to be zero. */
bool dense_is_zero(const dense_call *call, dense_parameter scalar);

/* ---- dense_host.c ---- */

cuw_library_computation dense_compute;
/* Each returns null, or words for a failure. The second calls any routine, such as "lacpy". */
const char *dense_call_routine(dense_member *member);
const char *dense_call_other(dense_member *member, const char *routine, const char *signature);
/* For routines that return their result: a real number, a number of the call's type, or an index.
 */
const char *dense_return_real(dense_member *member);
const char *dense_return_number(dense_member *member);
const char *dense_return_index(dense_member *member);

#endif
