/* Loaded device code.
 *
 * A library is an image that belongs to no context, and its kernels likewise. A module is a library
 * in one context, with its own variables; and a function is a kernel in one module. cuModuleLoad
 * makes a library that the program does not see. None of these is ever freed, because graphs and
 * findings refer to them: an unloading only ends their handles. */
#ifndef CUW_DRIVER_CODE_CODE_H
#define CUW_DRIVER_CODE_CODE_H

#include "driver/driver.h"
#include "ptx/binary/cubin.h"

typedef struct sim_library sim_library;

typedef struct {
    cuw_sim_object object;
    sim_library *library;
    cuw_cubin_kernel traits;        /* from its machine code, or else from its PTX */
    const cuw_program_kernel *code; /* Null unless it has PTX, and kernels run. */
    struct sim_function *functions;
    /* What cuKernelSetAttribute has set for each device, with a bit for each such attribute. */
    int settings[CUW_SIM_MOST_DEVICES][CU_FUNC_ATTRIBUTE_MAX];
    uint32_t are_set[CUW_SIM_MOST_DEVICES];
    UT_hash_handle hh;
} sim_kernel;

typedef struct sim_module {
    cuw_sim_object object;
    struct sim_module *next; /* of the same library */
    sim_library *library;
    uint64_t *addresses; /* of its variables; null until they are first needed */
} sim_module;

struct sim_library {
    cuw_sim_object object;
    const void *image;    /* until it has been read */
    cuw_program *program; /* Either of these may be null. */
    cuw_cubin *cubin;
    char error[CUW_PROGRAM_ERROR_BYTES]; /* why its PTX cannot be used */
    sim_kernel *kernels;
    sim_module *modules;
    const uint64_t *managed; /* Each module has its managed variables where these say. */
};

typedef struct sim_function {
    cuw_sim_object object;
    struct sim_function *next; /* of the same kernel */
    sim_kernel *kernel;
    sim_module *module;
    int settings[CU_FUNC_ATTRIBUTE_MAX]; /* the attributes that can be set */
} sim_function;

/* ---- images.c ---- */

/* nvcc's wrappers last, and are read when they are first used. Any other image is read now. */
CUresult sim_library_load(const void *image, sim_library **library);
CUresult sim_library_load_file(const char *path, sim_library **library);
/* The result is NUL-terminated, and the caller's to free. */
CUresult sim_read_file(const char *path, char **contents, size_t *bytes);
CUresult sim_library_kernel(sim_library *library, const char *name, sim_kernel **kernel);
/* Null after the last. */
const char *sim_library_kernel_name(sim_library *library, size_t index);
/* The name is null after the last. */
cuw_cubin_variable sim_library_variable(sim_library *library, size_t index);
/* Refuses the use of a kernel or variable whose PTX is missing or cannot be used. */
CUresult sim_refuse_without_ptx(const sim_library *library, const char *name);

size_t sim_library_constant_bytes(const sim_library *library);

/* ---- linking.c ---- */

/* Fills in the options by which the compiler reports: it has taken no time, and has nothing to say.
 */
void sim_jit_report(unsigned count, const CUjit_option *options, void **values);

/* What cuLinkComplete gives: this text, and then each input as a size_t and so many bytes. Each
 * size is a multiple of 8, and the last is 0. */
#define SIM_LINKED_MAGIC "cuwarden linked"

/* ---- modules.c ---- */

/* Each finds or makes the one for the current context. */
CUresult sim_library_module(sim_library *library, sim_module **module);
CUresult sim_kernel_function(sim_kernel *kernel, sim_function **function);
/* Places and initialises the variables, unless that has been done. */
CUresult sim_module_prepare(sim_module *module);

/* ---- functions.c ---- */

/* Takes the handle of a function or of a kernel. */
CUresult sim_function_find(CUfunction handle, sim_function **function);
/* By its launch bounds and its registers. */
size_t sim_most_threads(const sim_function *function);
size_t sim_blocks_to_a_processor(const sim_function *function, size_t threads, size_t shared);
size_t sim_largest_cluster(const sim_function *function);

/* ---- launches.c ---- */

/* A launch with its own copy of the arguments, so that it can be made later, and again. */
typedef struct {
    sim_function *function;
    CUfunction handle; /* the function's, which may be unloaded before a node runs */
    unsigned grid[3], block[3], cluster[3]; /* as the program gave them */
    unsigned shared;
    bool is_cooperative;
    void *parameters; /* from cuw_heap_alloc, and the holder's to free */
} sim_launch;

/* Applies one of its attributes. Most only tune a GPU. */
void sim_launch_apply(sim_launch *launch, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue *value);
/* Checks the launch's shape, and copies its arguments. */
CUresult sim_launch_pack(sim_launch *launch, void **values, void **extra);

#endif
