/* The exported MPI symbols. Fortran's bindings and profilers call the PMPI forms. */
#include "base/process.h"
#include "base/text.h"
#include "entry/preload/mpi/mpi_call.h"
#include "entry/preload/next.h"
#include <pthread.h>
#include <stdlib.h>

static void *find(const char *symbol, void *caller) {
    static const char *const libraries[] = {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12", NULL};
    return next_definition(symbol, caller, libraries);
}

static mpi_library library;
static void *_Atomic first_caller;

static void identify_library(void) {
    void *caller = first_caller;
    if (find("ompi_mpi_comm_world", caller))
        library = (mpi_library){sizeof(void *), -2};
    else if (find("MPIR_Dup_fn", caller))
        library = (mpi_library){sizeof(int), -1};
    *(void **)&library.type_size = find("PMPI_Type_size_x", caller);
    *(void **)&library.type_extent = find("PMPI_Type_get_extent", caller);
    *(void **)&library.type_true_extent = find("PMPI_Type_get_true_extent", caller);
    *(void **)&library.size = find("PMPI_Comm_size", caller);
    *(void **)&library.rank = find("PMPI_Comm_rank", caller);
    *(void **)&library.is_inter = find("PMPI_Comm_test_inter", caller);
}

typedef struct {
    const char *symbol, *name;
    const mpi_transfer *transfer; /* or */
    const mpi_request_call *requests;
    void *_Atomic real;
} entry;

/* Of the calls that one makes in turn, only the outermost is the program's. */
static int dispatch(entry *own, void *caller, mpi_call *call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local bool is_inside;
    if (own->real == NULL)
        own->real = find(own->symbol, caller);
    if (own->real == NULL) {
        cuw_say("the program calls %s, which no library defines", own->symbol);
        abort();
    }
    if (is_inside || cuw_inside || !cuw_process.active)
        return hook_call(own->real, call->words);
    if (first_caller == NULL)
        first_caller = caller;
    pthread_once(&once, identify_library);
    call->library = &library;
    call->name = own->name;
    call->real = own->real;
    is_inside = true;
    int status = own->transfer ? hook_mpi_transfer(call, own->transfer)
                               : hook_mpi_requests(call, own->requests);
    is_inside = false;
    return status;
}

#define FUNCTION(symbol, name, ...)                               \
    INTERPOSED driver_function symbol;                            \
    int symbol(WORDS(PARAMETER)) {                                \
        static entry own = {#symbol, "MPI_" #name, __VA_ARGS__};  \
        return dispatch(&own, __builtin_return_address(0),        \
                        &(mpi_call){.words = {WORDS(ARGUMENT)}}); \
    }
#define BOTH_FORMS(name, ...) \
    FUNCTION(MPI_##name, name, __VA_ARGS__) FUNCTION(PMPI_##name, name, __VA_ARGS__)

#define NONE (MPI_SHAPE_NONE)
#define SOME(pointer) (MPI_SHAPE_SOME, pointer)
#define ONCE(pointer, count, ...) (MPI_SHAPE_ONCE, pointer, count, 0, __VA_ARGS__)
#define EACH(pointer, count, ...) (MPI_SHAPE_EACH, pointer, count, 0, __VA_ARGS__)
#define VARYING(...) (MPI_SHAPE_VARYING, __VA_ARGS__)
#define BRACED(...) \
    { __VA_ARGS__ }

#define TRANSFER(name, ending, request, communicator, reads, writes)   \
    static const mpi_transfer row_##name = {                           \
        ending, request, communicator, {BRACED reads, BRACED writes}}; \
    BOTH_FORMS(name, .transfer = &row_##name)
#define REQUESTS(name, ...)                                   \
    static const mpi_request_call row_##name = {__VA_ARGS__}; \
    BOTH_FORMS(name, .requests = &row_##name)
#include "entry/preload/mpi/calls.def"
