/* Identifies the ABI of the program's MPI library (Open MPI, MPICH or the MPI 5 standard ABI), and
 * looks up the functions that we call. */
#include "entry/preload/mpi/library.h"
#include "device/sim/memory/storage.h"
#include "entry/preload/next.h"
#include "report/log.h"
#include <dlfcn.h>
#include <pthread.h>

/* These values come from each implementation's mpi.h. Open MPI's handles are the addresses of
 * objects, which find_abi looks up. */
static const mpi_abi open_mpi = {
    .handle_bytes = sizeof(void *),
    .proc_null = -2,
    .root = -4,
    .order_c = 0,
    .distribute_block = 0,
    .distribute_cyclic = 1,
    .default_block_length = -1,
    .cart = 1,
    .graph = 2,
    .dist_graph = 3,
    .in_place = 1,
    .combiners = {0, 1, 2, 3, 5, 6, 8, 9, 18, 11, 12, 13, 14, 15, 16, 17, 19}};
static const mpi_abi mpich = {
    .handle_bytes = sizeof(int),
    .proc_null = -1,
    .root = -3,
    .order_c = 56,
    .distribute_block = 121,
    .distribute_cyclic = 122,
    .default_block_length = -49767,
    .cart = 2,
    .graph = 1,
    .dist_graph = 3,
    .in_place = UINTPTR_MAX,
    .no_op = 0x5800000e,
    .datatype_null = 0x0c000000,
    .comm_null = 0x04000000,
    .combiners = {1, 2, 3, 4, 6, 7, 9, 10, 19, 12, 13, 14, 15, 16, 17, 18, 20}};
static const mpi_abi standard = {.handle_bytes = sizeof(void *),
                                 .proc_null = -3,
                                 .root = -4,
                                 .order_c = 12,
                                 .distribute_block = 17,
                                 .distribute_cyclic = 18,
                                 .default_block_length = 19,
                                 .cart = 211,
                                 .graph = 212,
                                 .dist_graph = 213,
                                 .in_place = 1,
                                 .no_op = 0x3d,
                                 .datatype_null = 0x200,
                                 .comm_null = 0x100,
                                 .combiners = {101, 102, 103, 104, 105, 106, 107, 108, 109, 110,
                                               111, 112, 113, 114, 115, 116, 117}};

static mpi_library library;
static void *_Atomic first_caller;

void *hook_mpi_find(const char *symbol, void *caller) {
    static const char *const libraries[] = {"libmpi_abi.so.1", "libmpi.so.40", "libmpi.so.12",
                                            "libmpich.so.12", NULL};
    return next_definition(symbol, caller, libraries);
}

/* Finds a symbol only in the library that the program calls directly. That library may be a wrapper
 * with its own handles, and must not be mistaken for the MPI behind it. */
static void *find_own(const char *symbol) {
    void *found = hook_mpi_find(symbol, first_caller);
    return next_module_of(found) == next_module_of(hook_mpi_find("PMPI_Send", first_caller)) ? found
                                                                                             : NULL;
}

/* With a copy relocation, the executable holds its own copy of the library's object, which is then
 * the one in use. */
static uintptr_t find_object(const char *symbol) {
    void *global = next_dlsym(RTLD_DEFAULT, symbol);
    return (uintptr_t)(global ? global : find_own(symbol));
}

/* Every MPI 5 library has MPI_Abi_get_version. One that does not use the standard ABI answers
 * -1. */
static bool has_standard_abi(void) {
    int (*get_version)(int *major, int *minor), major = -1, minor = -1;
    *(void **)&get_version = find_own("PMPI_Abi_get_version");
    return get_version && !get_version(&major, &minor) && major == 1;
}

static mpi_abi find_abi(void) {
    if (has_standard_abi())
        return standard;
    if (!find_own("ompi_mpi_comm_world"))
        return find_own("MPIR_Dup_fn") ? mpich : (mpi_abi){0};
    mpi_abi abi = open_mpi;
    abi.no_op = find_object("ompi_mpi_op_no_op");
    abi.datatype_null = find_object("ompi_mpi_datatype_null");
    abi.comm_null = find_object("ompi_mpi_comm_null");
    return abi;
}

static void identify(void) {
    const struct {
        void *member;
        const char *symbol;
    } needed[] = {{&library.type_size, "PMPI_Type_size_x"},
                  {&library.type_extent, "PMPI_Type_get_extent"},
                  {&library.type_true_extent, "PMPI_Type_get_true_extent"},
                  {&library.type_envelope, "PMPI_Type_get_envelope"},
                  {&library.type_contents, "PMPI_Type_get_contents"},
                  {&library.type_free, "PMPI_Type_free"},
                  {&library.external_size, "PMPI_Pack_external_size"},
                  {&library.size, "PMPI_Comm_size"},
                  {&library.remote_size, "PMPI_Comm_remote_size"},
                  {&library.rank, "PMPI_Comm_rank"},
                  {&library.is_inter, "PMPI_Comm_test_inter"},
                  {&library.topology, "PMPI_Topo_test"},
                  {&library.cart_dimensions, "PMPI_Cartdim_get"},
                  {&library.cart_shift, "PMPI_Cart_shift"},
                  {&library.graph_degree, "PMPI_Graph_neighbors_count"},
                  {&library.dist_graph_degrees, "PMPI_Dist_graph_neighbors_count"}};
    cuw_storage_prepare_exposure();
    for (size_t i = 0; i < CUW_COUNT(needed); i++)
        if (!(*(void **)needed[i].member = find_own(needed[i].symbol)))
            return;
    *(void **)&library.type_envelope_c = find_own("PMPI_Type_get_envelope_c");
    *(void **)&library.type_contents_c = find_own("PMPI_Type_get_contents_c");
    library.abi = find_abi();
}

const mpi_library *hook_mpi_library(void *caller) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (first_caller == NULL)
        first_caller = caller;
    pthread_once(&once, identify);
    return &library;
}

/* The simulator must know before the first allocation whether MPI may need to access its memory. A
 * program that an MPI launcher has started may load MPI later, so a rank in the environment counts
 * too. */
__attribute__((constructor)) static void expect_mpi(void) {
    if (cuw_log_rank() >= 0 || next_dlsym(RTLD_NEXT, "MPI_Init"))
        cuw_storage_prepare_exposure();
    else
        dlerror(); /* The program must not see the error of our look-up. */
}
