/* Repeats the program's loading call with instrumented PTX, which the driver then compiles. */
#include "entry/preload/driver/code/compiling.h"
#include "base/assert.h"
#include "base/threads/threads.h"
#include "ops/memory/capacity.h"
#include "report/summary.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

typedef struct HOOK_LAYOUT {
    CUlibrary *library;
    const void *code;
    CUjit_option *jitOptions;
    void **jitOptionsValues;
    HOOK_NARROW unsigned numJitOptions;
} library_arguments;

typedef struct HOOK_LAYOUT {
    CUmodule *module;
    const void *image;
    HOOK_NARROW unsigned numOptions;
    CUjit_option *options;
    void **optionValues;
} module_arguments;

hook_compiler_options hook_options_of(const hooked *load) {
    const library_arguments *library = HOOK_ARGUMENTS(load);
    const module_arguments *module = HOOK_ARGUMENTS(load);
    if (load->detail & LOADS_LIBRARY)
        return (hook_compiler_options){library->numJitOptions, library->jitOptions,
                                       library->jitOptionsValues};
    if (load->detail & LOADS_WITH_OPTIONS)
        return (hook_compiler_options){module->numOptions, module->options, module->optionValues};
    return (hook_compiler_options){0};
}

CUdevice hook_current_device(void) {
    CUdevice device;
    return HOOK_DRIVER(cuCtxGetDevice, &device) ? 0 : device;
}

typedef struct {
    CUlibrary library;
    const char *symbol;
    int *registers;
} register_query;

static cuw_result ask_for_registers(const void *data) {
    const register_query *query = data;
    CUkernel kernel;
    CUresult result = HOOK_DRIVER(cuLibraryGetKernel, &kernel, query->library, query->symbol);
    if (!result)
        result = HOOK_DRIVER(cuKernelGetAttribute, query->registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
                             kernel, hook_current_device());
    return (cuw_result)result;
}

CUresult hook_registers_in(CUlibrary library, const char *symbol, int *registers) {
    return (CUresult)cuw_capacity_run(
        &(cuw_real_call){ask_for_registers, &(register_query){library, symbol, registers}});
}

typedef struct {
    sem_t done;
    size_t kernel_count;
} slow_load_notice;

static void *tell_of_delay(void *data) {
    slow_load_notice *load = data;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 2;
    if (sem_timedwait(&load->done, &deadline) && errno == ETIMEDOUT)
        cuw_say("compiling the checked form of %zu kernels; CUDA's cache keeps it for later runs",
                load->kernel_count);
    return NULL;
}

/* The JIT compiler's options: the caller's, followed by ours. */
typedef struct {
    unsigned count;
    CUjit_option names[HOOK_MOST_OPTIONS + 1];
    void *values[HOOK_MOST_OPTIONS + 1];
} option_list;

/* Since CUDA 13.0 the driver can compile a module's kernels on all cores. */
static option_list list_options(hook_compiler_options given) {
    enum { FIRST_VERSION = 13000, SPLIT_COMPILE = 34 /* CU_JIT_SPLIT_COMPILE */ };
    option_list list = {0};
    CUW_ASSERT(given.count <= HOOK_MOST_OPTIONS);
    int version = 0;
    HOOK_DRIVER(cuDriverGetVersion, &version);
    bool adds = version >= FIRST_VERSION;
    for (; list.count < given.count; list.count++) {
        list.names[list.count] = given.names[list.count];
        list.values[list.count] = given.values[list.count];
        adds &= (int)given.names[list.count] != SPLIT_COMPILE;
    }
    if (adds)
        list.names[list.count++] = (CUjit_option)SPLIT_COMPILE; /* Its value 0 means all cores. */
    return list;
}

static CUresult load_instrumented(const hooked *hook, const char *text, const char *marker) {
    bool is_library = hook->detail & LOADS_LIBRARY;
    hook_compiler_options given = hook_options_of(hook);
    option_list list = list_options(given);
    hooked swapped = *hook;
    hook_load_arguments *arguments = HOOK_ARGUMENTS(&swapped);
    if (is_library)
        *(library_arguments *)arguments =
            (library_arguments){arguments->loaded, text, list.names, list.values, list.count};
    else
        *(module_arguments *)arguments =
            (module_arguments){arguments->loaded, text, list.count, list.names, list.values};
    swapped.real = hook_driver_function(is_library ? "cuLibraryLoadData" : "cuModuleLoadDataEx");
    CUresult result = (CUresult)hook_forward(&swapped);
    for (unsigned i = 0; i < given.count; i++) /* Some options are outputs. */
        if (given.values[i] != list.values[i])
            given.values[i] = list.values[i];
    if (result || !is_library)
        return result;
    CUlibrary library = *(CUlibrary *)arguments->loaded;
    result = hook_registers_in(library, marker, &(int){0});
    if (result)
        HOOK_DRIVER(cuLibraryUnload, library);
    return result;
}

bool hook_compile(const hooked *load, const cuw_module *module, const char *text,
                  size_t kernel_count, const char *example) {
    slow_load_notice delay = {.kernel_count = kernel_count};
    pthread_t timer;
    bool is_timed = !sem_init(&delay.done, 0, 0) && cuw_thread_start(&timer, tell_of_delay, &delay);
    CUresult result = load_instrumented(load, text, module->marker);
    if (is_timed && !sem_post(&delay.done))
        pthread_join(timer, NULL);
    if (result)
        cuw_say("%zu kernels, such as %.200s, run unchecked, because the driver refuses their "
                "checked form: %s",
                kernel_count, example, cuw_cuda_error_name((cuw_result)result));
    else
        cuw_count_many(CUW_COUNT_COMPILED_KERNELS, kernel_count);
    return !result;
}
