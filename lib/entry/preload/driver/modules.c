/* Hooks of the calls that load code. They remember it for replays, and with `--exact` they load its
 * instrumented PTX instead. */
#include "base/files.h"
#include "base/heap.h"
#include "base/options.h"
#include "core/images.h"
#include "core/rewritten.h"
#include "device/sim/listener.h"
#include "entry/preload/driver/hook.h"
#include "entry/preload/driver/loaded_code.h"
#include <cuda.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

/* The original module, which is loaded only to be asked about its kernels. */
typedef struct {
    const void *image;
    CUdevice device;
    CUlibrary library;
    unsigned option_count;
    CUjit_option options[2];
    void *values[2];
} original;

/* Every function that loads code begins with where to store the CUmodule or CUlibrary, and with
 * the image or the name of its file. */
typedef struct HOOK_LAYOUT {
    void *loaded;
    const void *image;
} load_arguments;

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

typedef struct {
    unsigned count;
    const CUjit_option *names;
    void **values;
} given_options;

/* Returns the caller's options for the compiler. */
static given_options options_of(const hooked *hook) {
    const library_arguments *library = HOOK_ARGUMENTS(hook);
    const module_arguments *module = HOOK_ARGUMENTS(hook);
    if (hook->detail & LOADS_LIBRARY)
        return (given_options){library->numJitOptions, library->jitOptions,
                               library->jitOptionsValues};
    if (hook->detail & LOADS_WITH_OPTIONS)
        return (given_options){module->numOptions, module->options, module->optionValues};
    return (given_options){0};
}

/* Copies the options that limit registers. */
static void copy_limits(original *module, given_options given) {
    for (unsigned i = 0; i < given.count && module->option_count < CUW_COUNT(module->options); i++)
        if (given.names[i] == CU_JIT_MAX_REGISTERS || given.names[i] == CU_JIT_THREADS_PER_BLOCK) {
            module->options[module->option_count] = given.names[i];
            module->values[module->option_count++] = given.values[i];
        }
}

/* Asking also makes the driver compile the kernel. Returns 0 if it fails. */
static int registers_in(CUlibrary library, const char *symbol, CUdevice device) {
    CUkernel kernel;
    int registers;
    return HOOK_DRIVER(cuLibraryGetKernel, &kernel, library, symbol) ||
                   HOOK_DRIVER(cuKernelGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel,
                               device)
               ? 0
               : registers;
}

static int registers_of(const char *symbol, void *data) {
    original *module = data;
    if (!module->library &&
        HOOK_DRIVER(cuLibraryLoadData, &module->library, module->image, module->options,
                    module->values, module->option_count, NULL, NULL, 0))
        module->library = NULL;
    return module->library ? registers_in(module->library, symbol, module->device) : 0;
}

typedef struct {
    sem_t done;
    const cuw_module *module;
} waiting;

static void *tell_of_delay(void *data) {
    waiting *load = data;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 2;
    if (sem_timedwait(&load->done, &deadline) && errno == ETIMEDOUT)
        cuw_say("compiling the checked form of %zu kernels (%.1f MB of PTX); CUDA's cache keeps it "
                "for later runs",
                load->module->kernel_count, load->module->original.length / 1e6);
    return NULL;
}

/* The compiler's options: the caller's own, and then ours. */
enum { MOST_OPTIONS = 64 };
typedef struct {
    unsigned count;
    CUjit_option names[MOST_OPTIONS + 1];
    void *values[MOST_OPTIONS + 1];
} option_list;

/* Since CUDA 13.0 the driver can compile a module's kernels on all cores. */
static option_list list_options(given_options given, bool is_parallel) {
    enum { FIRST_VERSION = 13000, SPLIT_COMPILE = 34 /* CU_JIT_SPLIT_COMPILE */ };
    option_list list = {0};
    int version = 0;
    HOOK_DRIVER(cuDriverGetVersion, &version);
    bool adds = is_parallel && version >= FIRST_VERSION;
    for (; list.count < given.count; list.count++) {
        list.names[list.count] = given.names[list.count];
        list.values[list.count] = given.values[list.count];
        adds &= (int)given.names[list.count] != SPLIT_COMPILE;
    }
    if (adds)
        list.names[list.count++] = (CUjit_option)SPLIT_COMPILE; /* Its value 0 means all cores. */
    return list;
}

static CUresult load_instrumented(const hooked *hook, const cuw_module *module, CUdevice device,
                                  bool is_parallel) {
    bool is_library = hook->detail & LOADS_LIBRARY;
    given_options given = options_of(hook);
    option_list list = list_options(given, is_parallel);
    hooked swapped = *hook;
    load_arguments *arguments = HOOK_ARGUMENTS(&swapped);
    if (is_library)
        *(library_arguments *)arguments = (library_arguments){arguments->loaded, module->text,
                                                              list.names, list.values, list.count};
    else
        *(module_arguments *)arguments = (module_arguments){arguments->loaded, module->text,
                                                            list.count, list.names, list.values};
    swapped.real = hook_driver_function(is_library ? "cuLibraryLoadData" : "cuModuleLoadDataEx");
    CUresult result = (CUresult)hook_forward(&swapped);
    for (unsigned i = 0; i < given.count; i++) /* Some options are outputs. */
        if (given.values[i] != list.values[i])
            given.values[i] = list.values[i];
    if (!result && is_library &&
        !registers_in(*(CUlibrary *)arguments->loaded, module->marker, device)) {
        HOOK_DRIVER(cuLibraryUnload, *(CUlibrary *)arguments->loaded);
        return CUDA_ERROR_INVALID_PTX;
    }
    return result;
}

static bool load_checked(hooked *hook, const void *image) {
    original unchecked = {image};
    given_options given = options_of(hook);
    if (given.count && (given.count > MOST_OPTIONS || !given.names || !given.values))
        return false;
    copy_limits(&unchecked, given);
    if (HOOK_DRIVER(cuCtxGetDevice, &unchecked.device))
        unchecked.device = 0;
    waiting load = {.module = cuw_rewritten_module(image, hook_architecture_of(unchecked.device),
                                                   registers_of, &unchecked)};
    if (unchecked.library)
        HOOK_DRIVER(cuLibraryUnload, unchecked.library);
    if (!load.module)
        return false;
    pthread_t timer;
    bool is_timed =
        !sem_init(&load.done, 0, 0) && !pthread_create(&timer, NULL, tell_of_delay, &load);
    CUresult result = load_instrumented(hook, load.module, unchecked.device, true);
    if (result) /* It may be the option that the driver refuses. */
        result = load_instrumented(hook, load.module, unchecked.device, false);
    if (is_timed && !sem_post(&load.done))
        pthread_join(timer, NULL);
    if (result)
        cuw_say("%zu kernels, such as %.200s, run unchecked, because the driver refuses their "
                "checked form: %s",
                load.module->kernel_count, load.module->kernels->symbol,
                cuw_cuda_error_name((cuw_result)result));
    return !result;
}

/* The runtime loads a module at its first launch, which may be a captured one. */
static bool load_beside_captures(hooked *hook, const void *image) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool relaxed = !HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    bool loaded = load_checked(hook, image);
    if (relaxed)
        HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    return loaded;
}

/* Kernels are matched with their modules by a call that came with CUDA 12.5. */
void hook_load(hooked *hook) {
    const load_arguments *arguments = HOOK_ARGUMENTS(hook);
    bool wanted = (cuw_options.exact || cuw_replays_kernels()) && arguments->loaded &&
                  arguments->image && !cuw_call_stack(&hook->call)->through_library;
    /* If the file cannot be read, the driver says why. */
    char *file = wanted && hook->detail & LOADS_FILE
                     ? cuw_files_read(arguments->image, &(size_t){0}, &(bool){0})
                     : NULL;
    const void *image = hook->detail & LOADS_FILE ? file : arguments->image;
    if (image)
        cuw_images_add(image);
    if (!wanted || !image || !cuw_options.exact || !hook_driver_function("cuKernelGetLibrary") ||
        !load_beside_captures(hook, image))
        hook_needs_memory(hook);
    if (wanted && image && !hook->call.result && cuw_replays_kernels())
        hook_code_loaded(*(void **)arguments->loaded, hook->detail & LOADS_LIBRARY, image);
    cuw_heap_free(file);
}
