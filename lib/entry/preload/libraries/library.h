/* A call of cuBLAS, cuFFT, cuRAND, cuSOLVER or cuSPARSE on its way through its row of the table.
 *
 * A row's handler describes the call's operands, and passes them to library_work. On a GPU that
 * checks them and calls the real library. Without one it checks them, and under --cpu has a host
 * library compute the result in the stream's order. Handlers run as the program's own code does, so
 * the CUDA calls that they or the real library make pass the hooks. */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_LIBRARY_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_LIBRARY_H

#include "checkers/leak/library_blocks.h"
#include "entry/preload/driver/hook.h"
#include "ops/library/library_results.h"

/* No function of these libraries takes more integers and pointers, or more floats. */
enum { LIBRARY_WORDS = 32, LIBRARY_FLOATS = 7 };

typedef struct {
    const char *prefix;
    const char *const *files;                    /* The list ends with null. */
    int no_handle, invalid, unsupported, failed; /* its statuses for those cases */
    const char *status_prefix, *status_names;    /* as in "SUCCESS=0 NOT_INITIALIZED=1 " */
    /* Its handles are ints that it looks up, so that it can refuse a stale one. Otherwise they are
     * pointers that it follows. */
    bool has_numbered_handles;
    bool has_real_handles; /* They are the real library's without a GPU too. */
} library;

extern const library library_blas, library_fft, library_random, library_solver, library_sparse;

typedef struct library_call library_call;
typedef int library_handler(library_call *call);

typedef struct {
    /* Without the library's prefix. Several names with spaces between them share the row. */
    const char *names;
    const char *suffixes; /* Any of these may follow a name. "none" is the empty one. */
    library_handler *handler;
    const void *detail;
} library_row;

/* Each list ends with an empty row. */
extern const library_row library_blas_rows[], library_fft_rows[], library_random_rows[],
    library_solver_rows[], library_sparse_rows[];

/* An exported function. */
typedef struct {
    const char *symbol;
    _Atomic bool is_resolved; /* The rest is then set. */
    const library *of;
    const char *name; /* as programs write it */
    void *real;
    void *_Atomic behind_stub; /* It is set once `real` has called this function in turn. */
    const library_row *row;    /* or null */
    char stem[40];             /* the row's name that it has */
    int place, name_count;     /* of that among the row's names, from 0 */
    bool is_host_only;         /* It works without a driver, and touches no device memory. */
    void *_Atomic prepared;    /* the handler's own */
} library_function;

struct library_call {
    library_function *function;
    uintptr_t words[LIBRARY_WORDS];
    double floats[LIBRARY_FLOATS];       /* A float has the low half of its double's bits. */
    bool is_explained;                   /* A finding has said why it fails. */
    const cuw_library_blocks *allocated; /* The real library has allocated these during the call. */
};

/* As HOOK_ARGUMENTS, for a struct of the function's integers and pointers. */
#define LIBRARY_ARGUMENTS(call) ((void *)(call)->words)

/* ---- dispatch.c ---- */

int library_forward(const library_call *call);
/* Returns another function of the same library, or null. */
void *library_other_function(const library_call *call, const char *symbol);
bool library_is_simulated(void);
/* On a GPU this counts the call and forwards it. Without one it reports that the call is not
 * provided; `when` is empty, or has words such as " without pivots". */
int library_pass_unchecked(library_call *call, const char *when);
/* For arguments that the library refuses. On a GPU the library itself answers. */
int library_refuse(library_call *call, int status);
/* Reports an error, and returns the library's status for a call that is not supported. */
int library_report(library_call *call, cuw_kind kind, const char *format, ...) CUW_PRINTF(3, 4);

/* ---- handles.c ---- */

enum { LIBRARY_POINTER_MODE, LIBRARY_MATH_MODE, LIBRARY_ATOMICS_MODE, LIBRARY_SETTINGS };

/* A handle, plan or generator. */
typedef struct {
    cuw_stream stream; /* as the program gave it */
    int settings[LIBRARY_SETTINGS];
    void *own; /* from cuw_heap_alloc, or null */
    cuw_library_blocks blocks;
} library_handle;

/* Both return null if the handle is not known, or memory has run out. */
library_handle *library_handle_find(const library_call *call, uintptr_t key);
library_handle *library_handle_add(const library_call *call, uintptr_t key);
/* Starts CUDA, as the real library does when it creates a handle. */
void library_start_cuda(void);
/* Starts CUDA, and returns a key that no other handle has. */
uintptr_t library_invent_key(void);
/* Calls a function of the runtime that takes a null pointer or nothing, if it is loaded. */
void library_call_runtime(const char *name);
/* For a call whose handle is not known. */
int library_lacks_handle(library_call *call);

/* These serve the rows of all libraries. The detail of the two for settings points to its index. */
library_handler library_create, library_destroy, library_set_stream, library_get_stream,
    library_set_setting, library_get_setting, library_accept;

/* ---- operands.c ---- */

/* Steps of `stride` bytes. */
typedef struct {
    size_t count, stride;
} library_dimension;

/* Sets the operand's region, and whether that has gaps. It may reorder the dimensions. */
void library_set_extent(cuw_library_operand *operand, uintptr_t start, size_t element_bytes,
                        library_dimension *dimensions, size_t count);

/* ---- work.c ---- */

typedef struct {
    cuw_stream stream; /* as the program gave it */
    size_t count;
    const cuw_library_operand *operands;
    bool blocks;
    /* Without a GPU, this gets a copy of the arguments. */
    cuw_library_computation *compute;
    const void *arguments;
    size_t argument_bytes;
    cuw_kind kind_of_failure;
} library_description;

/* Makes a call on a GPU, after its operands have been checked. */
int library_forward_described(const library_call *call);
/* Returns the call's status. */
int library_work(library_call *call, const library_description *work);
/* Whether results are computed, as under --cpu. */
bool library_computes(void);
/* A scalar on the host is read at once, since the program may change it when the call returns.
 * Returns false if it may not be readable. It must then become an operand, for the checks to judge.
 */
bool library_read_scalar(uintptr_t address, void *into, size_t bytes);
/* For a call whose operands are listed in device memory. It waits for the stream, unknown to the
 * program, and reads the simulator's bytes. Returns false if they cannot be read now. */
bool library_read_ahead(cuw_stream stream, uintptr_t address, void *into, size_t bytes);

/* ---- host_libraries.c ---- */

typedef enum { LIBRARY_OPENBLAS, LIBRARY_FFTW_SINGLE, LIBRARY_FFTW_DOUBLE } library_on_host;

/* Loads the library if need be. If that fails, it reports which package is missing. */
bool library_load_on_host(library_call *call, library_on_host which);
/* A function of a library that has been loaded, or null. */
void *library_host_function(library_on_host which, const char *symbol);

#endif
