/* Computes a dense routine with OpenBLAS. Its Fortran interface takes the same parameters as the
 * CUDA libraries do, all by reference, so one function can call any routine. */
#include "base/assert.h"
#include "base/heap.h"
#include "entry/preload/libraries/dense/dense.h"

enum { MOST_WORDS = 20 };

/* The arguments of one call of a Fortran routine. */
typedef struct {
    uintptr_t words[MOST_WORDS];
    int integers[DENSE_PARAMETERS];
    char letters[DENSE_PARAMETERS];
    void *function;
} fortran_call;

static bool is_alpha_zero(const dense_member *member) {
    number_type type = member->arguments->type;
    bool is_real = dense_has(member->arguments->function->signature.reals, DENSE_alpha);
    return number_get(is_real ? (number_type)(type % 2) : type, member->at[DENSE_alpha], 0) == 0;
}

/* Fills in the arguments, in the order of the signature. The unused words are set to 1, because
 * Fortran expects the length of each character argument after the other arguments. */
static void bind(fortran_call *call, const dense_member *member, const dense_signature *signature) {
    static double complex unused; /* Passed for arrays that the routine does not touch. */
    bool is_complex = number_is_complex(member->arguments->type);
    size_t count = 0;
    CUW_ASSERT(signature->count <= MOST_WORDS);
    for (size_t i = 0; i < signature->count; i++) {
        dense_parameter at = signature->order[i];
        const dense_parameter_facts *facts = &dense_parameters[at];
        if (!is_complex && dense_has(signature->only_if_complex, at))
            continue;
        if (facts->kind == DENSE_IS_CHOICE) {
            call->letters[at] = facts->letters[member->values[at]];
            if (call->letters[at] == 'C' && !is_complex)
                call->letters[at] = 'T';
            call->words[count++] = (uintptr_t)&call->letters[at];
        } else if (at < DENSE_work_array) {
            call->integers[at] =
                at < DENSE_work_length ? (int)member->values[at] : call->integers[at];
            call->words[count++] = (uintptr_t)&call->integers[at];
        } else {
            call->words[count++] = member->at[at] ? member->at[at] : (uintptr_t)&unused;
        }
    }
    /* OpenBLAS may read the factors of a product although alpha is zero. */
    if (member->at[DENSE_C] && dense_has(signature->present, DENSE_alpha) &&
        dense_has(signature->present, DENSE_k) && is_alpha_zero(member))
        call->integers[DENSE_k] = 0;
    while (count < MOST_WORDS)
        call->words[count++] = 1;
}

#define FIVE(n) words[n], words[(n) + 1], words[(n) + 2], words[(n) + 3], words[(n) + 4]
#define FIVE_WORDS uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t
/* Calls the routine with MOST_WORDS arguments. It ignores those that it does not have. */
#define CALL(Result, call)                                                                        \
    __extension__({                                                                               \
        const uintptr_t *words = (call)->words;                                                   \
        ((Result(*)(FIVE_WORDS, FIVE_WORDS, FIVE_WORDS, FIVE_WORDS))(uintptr_t)(call)->function)( \
            FIVE(0), FIVE(5), FIVE(10), FIVE(15));                                                \
    })

/* LAPACK tells how much workspace it wants when it is called with a length of -1. */
static const char *call_with_workspace(fortran_call *call, dense_member *member,
                                       const dense_signature *signature) {
    number_type type = member->arguments->type, real = (number_type)(type % 2);
    double complex wanted[3] = {0};
    for (int i = 0; i < 3; i++) {
        call->integers[DENSE_work_length + i] = -1;
        member->at[DENSE_work_array + i] = (uintptr_t)&wanted[i];
    }
    bind(call, member, signature);
    CALL(void, call);
    int iwork;
    memcpy(&iwork, &wanted[2], sizeof iwork);
    /* A float may have rounded the length down. */
    double lengths[] = {creal(number_get(real, (uintptr_t)&wanted[0], 0)),
                        creal(number_get(real, (uintptr_t)&wanted[1], 0)), iwork};
    bool has_memory = true;
    for (int i = 0; i < 3; i++) {
        call->integers[DENSE_work_length + i] = (int)(lengths[i] * 1.001) + 1;
        member->at[DENSE_work_array + i] = (uintptr_t)cuw_heap_alloc(
            (size_t)call->integers[DENSE_work_length + i] * number_bytes(type));
        has_memory &= member->at[DENSE_work_array + i] != 0;
    }
    bind(call, member, signature);
    if (has_memory)
        CALL(void, call);
    for (int i = 0; i < 3; i++)
        cuw_heap_free((void *)member->at[DENSE_work_array + i]);
    return has_memory ? NULL : "the host has no memory for LAPACK's workspace";
}

static const char *prepare(fortran_call *call, const dense_member *member, const char *routines,
                           const dense_signature *signature) {
    char name[DENSE_LONGEST_ROUTINE];
    if (routines)
        dense_name_routine(name, routines, member->arguments->type);
    call->function = library_host_function(LIBRARY_OPENBLAS,
                                           routines ? name : member->arguments->function->routine);
    bind(call, member, signature);
    return call->function ? NULL
                          : "this libopenblas.so.0 lacks a routine for this call; install one that "
                            "includes LAPACK";
}

static const char *call_named(dense_member *member, const char *routines,
                              const dense_signature *signature) {
    fortran_call call = {0};
    const char *failure = prepare(&call, member, routines, signature);
    if (failure)
        return failure;
    if (dense_has(signature->present, DENSE_work_array))
        return call_with_workspace(&call, member, signature);
    CALL(void, &call);
    return NULL;
}

const char *dense_call_routine(dense_member *member) {
    const dense_function *function = member->arguments->function;
    return call_named(member, function->row->routine, &function->fortran);
}

const char *dense_call_other(dense_member *member, const char *routine, const char *signature) {
    dense_signature read = dense_read_signature(signature);
    return call_named(member, routine, &read);
}

static const char *return_value(dense_member *member, number_type type) {
    fortran_call call = {0};
    const char *failure = prepare(&call, member, NULL, &member->arguments->function->fortran);
    if (!failure)
        number_set(type, member->at[DENSE_result], 0,
                   type == NUMBER_FLOAT     ? CALL(float, &call)
                   : type == NUMBER_DOUBLE  ? CALL(double, &call)
                   : type == NUMBER_COMPLEX ? CALL(float complex, &call)
                                            : CALL(double complex, &call));
    return failure;
}

const char *dense_return_real(dense_member *member) {
    return return_value(member, (number_type)(member->arguments->type % 2));
}

const char *dense_return_number(dense_member *member) {
    return return_value(member, member->arguments->type);
}

const char *dense_return_index(dense_member *member) {
    fortran_call call = {0};
    const char *failure = prepare(&call, member, NULL, &member->arguments->function->fortran);
    int64_t index = failure ? 0 : CALL(int, &call);
    memcpy((void *)member->at[DENSE_index], &index,
           member->arguments->function->has_long_integers ? sizeof index : sizeof(int));
    return failure;
}

static void locate_member(dense_member *member, const uintptr_t *hosts, size_t number) {
    const dense_arguments *arguments = member->arguments;
    for (dense_parameter at = DENSE_alpha; at < DENSE_PARAMETERS; at++) {
        const struct dense_place *place = &arguments->places[at - DENSE_alpha];
        member->at[at] =
            !place->operand ? (at <= DENSE_s ? (uintptr_t)&arguments->scalars[at - DENSE_alpha] : 0)
            : place->is_listed ? hosts[place->operand - 1 + number]
                               : hosts[place->operand - 1] + number * place->stride;
    }
}

/* A routine that has nothing to do only sets its results to zero. */
static void clear_results(const dense_member *member) {
    const dense_function *function = member->arguments->function;
    number_type type = member->arguments->type;
    if (member->at[DENSE_result])
        number_set(dense_has(function->signature.reals, DENSE_result) ? (number_type)(type % 2)
                                                                      : type,
                   member->at[DENSE_result], 0, 0);
    for (dense_parameter at = DENSE_index; at < DENSE_PARAMETERS; at++)
        if (member->at[at])
            memset((void *)member->at[at], 0,
                   at == DENSE_index && function->has_long_integers ? sizeof(int64_t)
                                                                    : sizeof(int));
}

/* LAPACK does not validate pivots, so a bad one would make it access memory out of bounds. Pivots
 * are an input only in getrs and getri, which are recognised by their second matrix. */
static bool has_bad_pivot(const dense_member *member) {
    const int *pivots = (const int *)member->at[DENSE_ipiv];
    int64_t n = member->values[DENSE_n];
    for (int64_t i = 0; pivots && (member->at[DENSE_B] || member->at[DENSE_C]) && i < n; i++)
        if (pivots[i] < 1 || pivots[i] > n)
            return true;
    return false;
}

const char *dense_compute(const void *data, const uintptr_t *hosts) {
    const dense_arguments *arguments = data;
    const dense_row *row = arguments->function->row;
    dense_member member = {arguments, arguments->values};
    const char *failure = arguments->lacks_pointers && !arguments->has_no_work
                              ? "a batched library call with arrays of pointers is not provided in "
                                "a graph without a GPU"
                              : NULL;
    for (int64_t i = 0; !failure && i < arguments->values[DENSE_batchCount]; i++) {
        locate_member(&member, hosts, (size_t)i);
        if (arguments->has_no_work)
            clear_results(&member);
        else if (has_bad_pivot(&member))
            failure =
                "a pivot of this call is not between 1 and n; did the pivots come from getrf?";
        else
            failure = (row->compute ? row->compute : dense_call_routine)(&member);
    }
    return failure;
}
