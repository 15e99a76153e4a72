/* Exports the MPI functions of calls.def, and dispatches their calls. The PMPI forms are exported
 * too, because Fortran bindings and profilers call those. */
#include "base/process.h"
#include "base/text/text.h"
#include "entry/preload/mpi/mpi_call.h"
#include "entry/preload/next.h"
#include "runtime/last_checks.h"

/* MPI_ERR_OTHER in Open MPI and the standard ABI. In MPICH it is MPI_ERR_INTERN. */
enum { STATUS_MISSING = 16 };

/* One exported function. At most one of `transfer`, `requests` and `release` is set. If none is,
 * the function is a datatype constructor. */
typedef struct {
    const char *symbol, *name;
    const char *plain_symbol; /* For a large-count form, the symbol without _c; otherwise null. */
    const mpi_transfer *transfer;
    const mpi_request_call *requests;
    const mpi_owner *release;
    void *_Atomic real, *_Atomic plain;
} entry;

/* Sets call->real. If the library lacks a large-count form, this falls back to the plain form.
 * Returns false if neither can carry out the call. */
static bool resolve(entry *own, void *caller, mpi_call *call) {
    if (own->real == NULL && own->plain == NULL) {
        own->real = hook_mpi_find(own->symbol, caller);
        if (own->real == NULL && own->plain_symbol && own->transfer)
            own->plain = hook_mpi_find(own->plain_symbol, caller);
    }
    call->is_large = own->plain_symbol != NULL;
    call->real = own->real;
    if (call->real || own->plain == NULL)
        return call->real != NULL;
    call->real = own->plain;
    call->library = hook_mpi_library(caller);
    return hook_mpi_narrow(call, own->transfer);
}

static int run_row(const entry *own, mpi_call *call) {
    if (own->transfer)
        return hook_mpi_transfer(call, own->transfer);
    if (own->requests)
        return hook_mpi_requests(call, own->requests);
    if (own->release)
        return hook_mpi_release(call, own->release);
    hook_mpi_note_joining_type();
    return hook_call(call->real, call->words);
}

/* MPI functions call each other, so only the outermost call is checked. */
static int dispatch(entry *own, void *caller, mpi_call *call) {
    static _Thread_local bool is_inside;
    if (!resolve(own, caller, call)) {
        cuw_say("the program calls %s, which its MPI library does not have", own->symbol);
        return STATUS_MISSING;
    }
    if (is_inside || cuw_inside || !cuw_process.active)
        return hook_call(call->real, call->words);
    call->library = hook_mpi_library(caller);
    call->name = own->name;
    is_inside = true;
    int status = run_row(own, call);
    is_inside = false;
    return status;
}

#define FUNCTION(symbol, ...)                                                      \
    INTERPOSED cuw_word_function symbol;                                           \
    int symbol(CUW_WORD_PARAMETERS) {                                              \
        static entry own = {#symbol, __VA_ARGS__};                                 \
        return dispatch(&own, __builtin_return_address(0),                         \
                        &(mpi_call){.words = {CUW_EACH_WORD(CUW_WORD_ARGUMENT)}}); \
    }
#define PLAIN_FORMS(name, ...) \
    FUNCTION(name, #name, NULL, __VA_ARGS__) FUNCTION(P##name, #name, NULL, __VA_ARGS__)
#define LARGE_FORMS(name, ...)                         \
    FUNCTION(name##_c, #name "_c", #name, __VA_ARGS__) \
    FUNCTION(P##name##_c, #name "_c", "P" #name, __VA_ARGS__)

#define PLAIN_TRANSFER(name, ...)                         \
    static const mpi_transfer row_##name = {__VA_ARGS__}; \
    PLAIN_FORMS(name, .transfer = &row_##name)
#define TRANSFER(name, ...) \
    PLAIN_TRANSFER(name, __VA_ARGS__) LARGE_FORMS(name, .transfer = &row_##name)
#define REQUESTS(name, ...)                                   \
    static const mpi_request_call row_##name = {__VA_ARGS__}; \
    PLAIN_FORMS(name, .requests = &row_##name)
#define RELEASE(name, ...)                             \
    static const mpi_owner row_##name = {__VA_ARGS__}; \
    PLAIN_FORMS(name, .release = &row_##name)
#define JOINING_TYPE(name) PLAIN_FORMS(name, .transfer = NULL)
#include "entry/preload/mpi/calls.def"

/* Runs the last checks before MPI_Abort, because the launcher may kill this rank before it reaches
 * its own exit. */
static int abort_job(const char *symbol, void *caller, const uintptr_t *words) {
    void *real = hook_mpi_find(symbol, caller);
    cuw_process.is_failing = true;
    cuw_last_checks_before_possible_end();
    return real ? hook_call(real, words) : STATUS_MISSING;
}

#define ABORT(symbol)                                                           \
    INTERPOSED cuw_word_function symbol;                                        \
    int symbol(CUW_WORD_PARAMETERS) {                                           \
        return abort_job(#symbol, __builtin_return_address(0), CUW_WORD_ARRAY); \
    }
ABORT(MPI_Abort)
ABORT(PMPI_Abort)
