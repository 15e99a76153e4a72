/* The types and functions that the wrappers of cuBLAS, cuFFT, cuRAND, cuSOLVER and cuSPARSE share.
 *
 * Each checked function has a row in its library's .def file. The row's handler describes the
 * call's operands, and passes them to library_work, which checks them. On a GPU the real library is
 * then called. Under --cpu a host library computes the result, in stream order. Handlers run
 * outside cuw_inside, like the program's own code, so the hooks see the CUDA calls that they or the
 * real library make. */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_LIBRARY_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_LIBRARY_H

#include "checkers/leak/library_blocks.h"
#include "entry/preload/driver/hook.h"
#include "ops/library/library_results.h"

/* The most integer and pointer arguments, and the most float arguments, of any function. */
enum { LIBRARY_WORDS = 32, LIBRARY_FLOATS = 7 };

typedef struct {
    const char *prefix;
    const char *const *files; /* The library's sonames, ending with null. */
    /* The statuses for an unknown handle, an invalid argument, an unsupported call and a failed
     * execution. */
    int no_handle, invalid, unsupported, failed;
    /* The names have the form "SUCCESS=0 NOT_INITIALIZED=1 ", without their common prefix. */
    const char *status_prefix, *status_names;
    /* The library's handles are ints that it looks up, so it can refuse a stale one. Otherwise they
     * are pointers that it dereferences. */
    bool has_numbered_handles;
    bool has_real_handles; /* The real library creates the handles even without a GPU. */
} library;

extern const library library_blas, library_fft, library_random, library_solver, library_sparse;

typedef struct library_call library_call;
typedef int library_handler(library_call *call);

typedef struct {
    /* The functions that share this row, separated by spaces and without the library's prefix. */
    const char *names;
    const char *suffixes; /* Each name takes each of these suffixes. "none" is the empty suffix. */
    library_handler *handler;
    const void *detail;
} library_row;

/* Each list ends with an empty row. */
extern const library_row library_blas_rows[], library_fft_rows[], library_random_rows[],
    library_solver_rows[], library_sparse_rows[];

/* The state of one exported function. exports.c reserves the storage and sets `symbol`. */
typedef struct {
    const char *symbol;
    _Atomic bool is_resolved; /* Whether resolve() in dispatch.c has filled in this struct. */
    const library *of;
    const char *name; /* The name as programs write it, without _v2. */
    void *real;
    /* The library's own function, if `real` has turned out to be a stub that calls us again. */
    void *_Atomic behind_stub;
    const library_row *row; /* Null if the function has no row. */
    char stem[40];          /* The name in the row that matches the symbol. */
    /* The index of `stem` among the row's names, and the number of those names. */
    int place, name_count;
    /* The function works without a driver, and touches no device memory. */
    bool is_host_only;
    void *_Atomic prepared; /* Data that the handler caches for this function. */
} library_function;

struct library_call {
    library_function *function;
    uintptr_t words[LIBRARY_WORDS];
    /* A float argument is in the low 32 bits of its element. */
    double floats[LIBRARY_FLOATS];
    bool is_explained; /* A finding has already said why the call fails. */
    /* The blocks that the real library has allocated during the call. */
    const cuw_library_blocks *allocated;
};

/* Like HOOK_ARGUMENTS, for a struct that lists the function's integer and pointer parameters. */
#define LIBRARY_ARGUMENTS(call) ((void *)(call)->words)

/* ---- dispatch.c ---- */

int library_forward(const library_call *call);
/* Returns another function of the same library, or null. */
void *library_other_function(const library_call *call, const char *symbol);
bool library_is_simulated(void);
/* On a GPU this counts the call as unchecked and forwards it. Without one it reports that the call
 * is not provided. `when` follows the function's name in that message: it is empty, or a phrase
 * such as " without pivots". */
int library_pass_unchecked(library_call *call, const char *when);
/* Returns `status` without a GPU. On a GPU it forwards the call, so that the real library
 * decides. */
int library_status_or_forward(library_call *call, int status);
/* Reports an error, and returns the library's status for a call that is not supported. */
int library_report(library_call *call, cuw_kind kind, const char *format, ...) CUW_PRINTF(3, 4);

/* ---- handles.c ---- */

enum { LIBRARY_POINTER_MODE, LIBRARY_MATH_MODE, LIBRARY_ATOMICS_MODE, LIBRARY_SETTINGS };

/* Our record of a handle, a cuFFT plan or a cuRAND generator. */
typedef struct {
    cuw_stream stream; /* As the program gave it: a default stream is not yet resolved. */
    int settings[LIBRARY_SETTINGS];
    void *own; /* Data of the library's handlers, from cuw_heap_alloc, or null. */
    cuw_library_blocks blocks;
} library_handle;

/* Returns the record of the handle that is the call's first argument, or null if it is unknown. */
library_handle *library_handle_of(const library_call *call);
/* Returns null if memory has run out. */
library_handle *library_handle_add(const library_call *call, uintptr_t key);
/* Starts CUDA, as the real library does when it creates a handle. */
void library_start_cuda(void);
/* Starts CUDA, and returns a key that no other handle has. */
uintptr_t library_invent_key(void);
/* Calls a CUDA runtime function that takes a null pointer or no argument, if a runtime is
 * loaded. */
void library_call_runtime(const char *name);
/* Handles a call whose handle is unknown: it fails without a GPU, and passes unchecked on one. */
int library_lacks_handle(library_call *call);

/* Handlers that the libraries share. For library_set_setting and library_get_setting, the row's
 * detail points to the setting's index. library_accept only checks the handle. */
library_handler library_create, library_destroy, library_set_stream, library_get_stream,
    library_set_setting, library_get_setting, library_accept;

/* ---- operands.c ---- */

/* One dimension of an operand: `count` elements that are `stride` bytes apart. */
typedef struct {
    size_t count, stride;
} library_dimension;

/* Sets the operand's region, and whether that has gaps. It may reorder the dimensions. */
void library_set_extent(cuw_library_operand *operand, uintptr_t start, size_t element_bytes,
                        library_dimension *dimensions, size_t count);

/* ---- work.c ---- */

typedef struct {
    cuw_stream stream; /* As the program gave it: a default stream is not yet resolved. */
    size_t count;
    const cuw_library_operand *operands;
    bool blocks;
    /* Computes the result without a GPU. It receives a copy of `arguments`. */
    cuw_library_computation *compute;
    const void *arguments;
    size_t argument_bytes;
    cuw_kind kind_of_failure;
} library_description;

/* Forwards a call whose operands have been checked. Its kernel launches are not checked again. */
int library_forward_described(const library_call *call);
/* Checks the operands, and then runs or simulates the call. Returns the library's status. */
int library_work(library_call *call, const library_description *work);
/* Returns whether host code computes the results, as it does under --cpu. */
bool library_computes(void);
/* Copies a scalar from host memory at once, since the program may change it after the call. Returns
 * false if the address may not be readable. The caller must then add the scalar as an operand, so
 * that the address is checked. */
bool library_read_scalar(uintptr_t address, void *into, size_t bytes);
/* Reads the simulator's device memory, for a call whose operands are listed there. It first waits
 * for the stream, but the checkers do not count that as a wait by the program. Returns false if the
 * bytes cannot be read now, as during a capture. */
bool library_read_ahead(cuw_stream stream, uintptr_t address, void *into, size_t bytes);

/* ---- host_libraries.c ---- */

typedef enum { LIBRARY_OPENBLAS, LIBRARY_FFTW_SINGLE, LIBRARY_FFTW_DOUBLE } library_on_host;

/* Loads the library if need be. If that fails, it reports which package is missing. */
bool library_load_on_host(library_call *call, library_on_host which);
/* Returns a function of a host library that has been loaded, or null. */
void *library_host_function(library_on_host which, const char *symbol);

#endif
