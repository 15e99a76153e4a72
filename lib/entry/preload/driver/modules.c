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

/* Of the caller's options for the compiler, those that limit registers. */
static void copy_limits(original *module, unsigned count, const CUjit_option *options,
                        void *const *values) {
    for (unsigned i = 0;
         options && values && i < count && module->option_count < CUW_COUNT(module->options); i++)
        if (options[i] == CU_JIT_MAX_REGISTERS || options[i] == CU_JIT_THREADS_PER_BLOCK) {
            module->options[module->option_count] = options[i];
            module->values[module->option_count++] = values[i];
        }
}

static void read_options(const hooked *hook, original *module) {
    if (hook->detail & LOADS_LIBRARY) {
        const library_arguments *arguments = HOOK_ARGUMENTS(hook);
        copy_limits(module, arguments->numJitOptions, arguments->jitOptions,
                    arguments->jitOptionsValues);
    } else if (hook->detail & LOADS_WITH_OPTIONS) {
        const module_arguments *arguments = HOOK_ARGUMENTS(hook);
        copy_limits(module, arguments->numOptions, arguments->options, arguments->optionValues);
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

static CUresult load_instrumented(const hooked *hook, const cuw_module *module, CUdevice device) {
    bool is_library = hook->detail & LOADS_LIBRARY;
    hooked swapped = *hook;
    load_arguments *arguments = HOOK_ARGUMENTS(&swapped);
    arguments->image = module->text;
    if (hook->detail & (LOADS_FILE | LOADS_FATBIN))
        swapped.real = hook_driver_function(is_library ? "cuLibraryLoadData" : "cuModuleLoadData");
    CUresult result = (CUresult)hook_forward(&swapped);
    if (!result && is_library &&
        !registers_in(*(CUlibrary *)arguments->loaded, module->marker, device)) {
        HOOK_DRIVER(cuLibraryUnload, *(CUlibrary *)arguments->loaded);
        return CUDA_ERROR_INVALID_PTX;
    }
    return result;
}

static bool load_checked(hooked *hook, const void *image) {
    original unchecked = {image};
    read_options(hook, &unchecked);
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
    CUresult result = load_instrumented(hook, load.module, unchecked.device);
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
