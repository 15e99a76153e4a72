/* The types and functions for the dense routines of cuBLAS and cuSOLVER. Both libraries follow the
 * reference BLAS and LAPACK, so a row uses the same parameter names (dense_parameters.def). Most
 * routines are computed by passing those parameters on to OpenBLAS by name.
 *
 * A signature is a string that lists the parameters after the handle, separated by spaces:
 *
 *   A[]                   an array of pointers to the matrices of a batch
 *   alpha.re              real, even in a complex routine
 *   info.host             in host memory
 *   rwork_array.complex   present only in the complex Fortran routines
 *   -                     an ignored parameter
 *
 * A member is one of the problems in a batch. A call without a batch has one member. */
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
    DENSE_IS_SIZE, /* An integer that must not be negative. */
    DENSE_IS_INTEGER,
    DENSE_IS_LONG,   /* An integer that has 64 bits in every routine. */
    DENSE_IS_CHOICE, /* An enumeration, for which Fortran takes a letter. */
    DENSE_IS_FLOAT,  /* A real number that is passed by value. */
    DENSE_IS_SCALAR, /* A pointer to host or device memory, depending on the pointer mode. */
    DENSE_IS_ARRAY,
    DENSE_IS_WORKSPACE /* A workspace parameter that only the Fortran routine has. */
} dense_kind;

typedef struct {
    const char *name;
    dense_kind kind;
    const char *letters; /* Fortran's letter for each value of a choice. */
    /* For an array, the parameters that hold its leading dimension or increment, and the distance
     * between the members of a batch. */
    dense_parameter step, batch_stride;
} dense_parameter_facts;

extern const dense_parameter_facts dense_parameters[DENSE_PARAMETERS];

enum { DENSE_MOST_PARAMETERS = 24, DENSE_LONGEST_ROUTINE = 48 };

/* A parsed signature. Each of the sets has one bit per dense_parameter. */
typedef struct {
    size_t count;
    uint8_t order[DENSE_MOST_PARAMETERS];
    uint64_t present, pointer_arrays, reals, on_host, only_if_complex;
} dense_signature;

_Static_assert(DENSE_PARAMETERS <= 64, "a set has a bit for each parameter");

static inline bool dense_has(uint64_t set, dense_parameter parameter) {
    return set >> parameter & 1;
}

/* A call's arguments. The computation on the host receives a copy. */
typedef struct {
    const struct dense_function *function;
    number_type type;
    bool has_no_work;    /* A size is zero. */
    bool lacks_pointers; /* An array of pointers could not be read when the call was made. */
    int64_t values[DENSE_PARAMETERS]; /* A float is stored as a double's bits. */
    /* The bytes of the scalars that were read from host memory. */
    double complex scalars[DENSE_s - DENSE_alpha + 1];
    /* For each scalar and array, the index of its first operand plus 1, or 0 if it has none. The
     * members of a batch are `stride` bytes apart, unless `is_listed` says that each has its own
     * operand. */
    struct dense_place {
        uint32_t operand;
        bool is_listed;
        size_t stride;
    } places[DENSE_PARAMETERS - DENSE_alpha];
} dense_arguments;

/* The state of a call while its list of operands is built. */
typedef struct {
    dense_arguments arguments;
    library_call *call;
    const library_handle *handle;
    bool is_invalid, blocks;
    bool depends_on_values; /* Other values of the scalars would give the call more operands. */
    /* If the call cannot be checked, the `when` for library_pass_unchecked. */
    const char *lacks;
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
    /* The Fortran routine, without its type letter. Two names with a slash between them are for
     * real and for complex types. If this is null, the routine is named like the exported
     * function. */
    const char *routine;
    /* The Fortran routine's signature. If this is null, it is derived from `signature`. */
    const char *fortran;
    const char *(*compute)(dense_member *member); /* If null, dense_call_routine is used. */
} dense_row;

/* The parsed form of a row, which is cached for each exported function. */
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
/* Builds the Fortran symbol for the type. `routines` has the form of dense_row.routine. */
void dense_name_routine(char name[DENSE_LONGEST_ROUTINE], const char *routines, number_type type);

/* ---- dense.c ---- */

library_handler dense_handle;

#define ARGUMENT(name) (call->arguments.values[DENSE_##name])

/* These add an operand. Sizes are given as the parameters that hold them, so that a finding can
 * name them. The call is invalid if a matrix's leading dimension is less than its number of
 * rows. */
void dense_matrix(dense_call *call, dense_parameter array, dense_parameter rows,
                  dense_parameter columns, unsigned effect);
void dense_vector(dense_call *call, dense_parameter array, dense_parameter length, unsigned effect);
/* Like dense_matrix, for sizes that are computed from the parameters `first` and `second`. */
void dense_add_array(dense_call *call, dense_parameter array, int64_t rows, int64_t columns,
                     dense_parameter first, dense_parameter second, unsigned effect);
/* Returns the effect on an output that is first multiplied by beta. If beta is zero, the output's
 * old values are not read. */
unsigned dense_scaled_effect(const dense_call *call);
/* Whether the scalar is known to be zero. */
bool dense_is_zero(const dense_call *call, dense_parameter scalar);

/* ---- dense_host.c ---- */

cuw_library_computation dense_compute;
/* These return null on success, or else a message. The first calls the row's Fortran routine, and
 * the second any other, such as "lacpy". */
const char *dense_call_routine(dense_member *member);
const char *dense_call_other(dense_member *member, const char *routine, const char *signature);
/* These call a Fortran function and store its return value as the call's result: a real number, a
 * number of the call's type, or an index. */
const char *dense_return_real(dense_member *member);
const char *dense_return_number(dense_member *member);
const char *dense_return_index(dense_member *member);

#endif
