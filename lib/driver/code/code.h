/* The driver's objects for loaded device code.
 *
 * A library is a loaded image. Libraries and their kernels belong to no context. A module is a
 * library loaded into one context, with its own variables, and a function is a kernel in one
 * module. cuModuleLoad creates a library that the program does not see. None of these objects is
 * ever freed, because graphs and findings refer to them. Unloading only invalidates their
 * handles. */
#ifndef CUW_DRIVER_CODE_CODE_H
#define CUW_DRIVER_CODE_CODE_H

#include "driver/driver.h"
#include "ptx/binary/cubin.h"

typedef struct sim_library sim_library;

typedef struct {
    cuw_sim_object object;
    sim_library *library;
    cuw_cubin_kernel traits;        /* Read from its machine code, or else from its PTX. */
    const cuw_program_kernel *code; /* Null if it has no PTX, or if kernels are skipped. */
    struct sim_function *functions;
    /* The values that cuKernelSetAttribute has set for each device. `are_set` has a bit for each
     * attribute that was set. */
    int settings[CUW_SIM_MOST_DEVICES][CU_FUNC_ATTRIBUTE_MAX];
    uint32_t are_set[CUW_SIM_MOST_DEVICES];
    UT_hash_handle hh;
} sim_kernel;

typedef struct sim_module {
    cuw_sim_object object;
    struct sim_module *next; /* The next module of the same library. */
    sim_library *library;
    uint64_t *addresses; /* The addresses of its variables. Null until they are first needed. */
} sim_module;

struct sim_library {
    cuw_sim_object object;
    const void *image;    /* Null once the image has been read. */
    cuw_program *program; /* `program` and `cubin` may each be null. */
    cuw_cubin *cubin;
    char error[CUW_PROGRAM_ERROR_BYTES]; /* The reason why its PTX cannot be used. */
    sim_kernel *kernels;
    sim_module *modules;
    /* The addresses of the variables of a prepared module. All modules share the entries for
     * managed variables. */
    const uint64_t *managed;
};

typedef struct sim_function {
    cuw_sim_object object;
    struct sim_function *next; /* The next function of the same kernel. */
    sim_kernel *kernel;
    sim_module *module;
    int settings[CU_FUNC_ATTRIBUTE_MAX]; /* The values of the attributes that can be set. */
} sim_function;

/* ---- images.c ---- */

/* Creates a library. An image in one of nvcc's fatbin wrappers stays in memory, so it is read at
 * first use. Any other image is read during this call. */
CUresult sim_library_load(const void *image, sim_library **library);
CUresult sim_library_load_file(const char *path, sim_library **library);
/* The contents are NUL-terminated, and the caller must free them. */
CUresult sim_read_file(const char *path, char **contents, size_t *bytes);
CUresult sim_library_kernel(sim_library *library, const char *name, sim_kernel **kernel);
/* Returns null if the index is past the last kernel. */
const char *sim_library_kernel_name(sim_library *library, size_t index);
/* The result's name is null if the index is past the last variable. */
cuw_cubin_variable sim_library_variable(sim_library *library, size_t index);
/* Refuses the use of a kernel or variable whose PTX is missing or cannot be used. */
CUresult sim_refuse_without_ptx(const sim_library *library, const char *name);

size_t sim_library_constant_bytes(const sim_library *library);

/* ---- linking.c ---- */

/* Fills in the JIT options that are outputs: a compile time of zero, and empty logs. */
void sim_jit_report(unsigned count, const CUjit_option *options, void **values);

/* The output of cuLinkComplete starts with this text. Each input follows, as a size_t and that many
 * bytes. Each size is a multiple of 8, and a size of 0 ends the list. */
#define SIM_LINKED_MAGIC "cuwarden linked"

/* ---- modules.c ---- */

/* Find or create the library's module, or the kernel's function, in the current context. */
CUresult sim_library_module(sim_library *library, sim_module **module);
CUresult sim_kernel_function(sim_kernel *kernel, sim_function **function);
/* Allocates and initialises the module's variables, unless that has been done. */
CUresult sim_module_prepare(sim_module *module);

/* ---- functions.c ---- */

/* Takes the handle of a function or of a kernel. */
CUresult sim_function_find(CUfunction handle, sim_function **function);
/* Returns the largest block size that the function's launch bounds and register use allow. */
size_t sim_most_threads(const sim_function *function);
size_t sim_blocks_per_multiprocessor(const sim_function *function, size_t threads, size_t shared);
size_t sim_largest_cluster(const sim_function *function);

/* ---- launches.c ---- */

/* A launch with its own copy of the arguments, so that a graph can run it later and repeatedly. */
typedef struct {
    sim_function *function;
    /* The function's handle, kept because the function may be unloaded before a graph node runs. */
    CUfunction handle;
    unsigned grid[3], block[3], cluster[3]; /* The dimensions as the program gave them. */
    unsigned shared;
    bool is_cooperative;
    void *parameters; /* From cuw_heap_alloc. The owner of this struct frees it. */
} sim_launch;

/* Applies a launch attribute. Most attributes only tune a GPU, and are ignored. */
void sim_launch_apply(sim_launch *launch, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue *value);
/* Checks the launch's dimensions, and copies its arguments. */
CUresult sim_launch_pack(sim_launch *launch, void **values, void **extra);

#endif
