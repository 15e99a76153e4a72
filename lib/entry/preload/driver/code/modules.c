/* Hooks of the calls that load modules and libraries. They remember the image for replays, and with
 * `--exact` they load its instrumented PTX instead. */
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/text/files.h"
#include "core/kernels/images.h"
#include "core/kernels/rewritten.h"
#include "entry/preload/driver/code/compiling.h"
#include "entry/preload/driver/code/loaded_code.h"
#include "entry/preload/driver/code/parts.h"

/* The uninstrumented module, which is loaded only to learn how many registers its kernels use. */
typedef struct {
    const void *image;
    CUlibrary library;
    unsigned option_count;
    CUjit_option options[2];
    void *values[2];
} original;

/* Copies the options that limit registers. */
static void copy_limits(original *module, hook_compiler_options given) {
    for (unsigned i = 0; i < given.count && module->option_count < CUW_COUNT(module->options); i++)
        if (given.names[i] == CU_JIT_MAX_REGISTERS || given.names[i] == CU_JIT_THREADS_PER_BLOCK) {
            module->options[module->option_count] = given.names[i];
            module->values[module->option_count++] = given.values[i];
        }
}

static int registers_of(const char *symbol, void *data) {
    original *module = data;
    if (!module->library &&
        HOOK_DRIVER(cuLibraryLoadData, &module->library, module->image, module->options,
                    module->values, module->option_count, NULL, NULL, 0))
        module->library = NULL;
    int registers;
    return module->library && !hook_registers_in(module->library, symbol, &registers) ? registers
                                                                                      : 0;
}

static bool load_checked(hooked *hook, const void *image) {
    original unchecked = {image};
    hook_compiler_options given = hook_options_of(hook);
    if (given.count && (given.count > HOOK_MOST_OPTIONS || !given.names || !given.values))
        return false;
    copy_limits(&unchecked, given);
    const cuw_module *module = cuw_rewritten_module(
        image, hook_architecture_of(hook_current_device()), registers_of, &unchecked);
    if (unchecked.library)
        HOOK_DRIVER(cuLibraryUnload, unchecked.library);
    return module && hook_parts_load(hook, module);
}

/* The runtime loads a module at its first launch, which may be during a stream capture. In the
 * relaxed capture mode, our driver calls do not invalidate the capture. */
static bool load_in_relaxed_mode(hooked *hook, const void *image) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool relaxed = !HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    bool loaded = load_checked(hook, image);
    if (relaxed)
        HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    return loaded;
}

/* Code is instrumented only if the driver has cuKernelGetLibrary (CUDA 12.5), which we need to find
 * the library of a kernel. */
void hook_load(hooked *hook) {
    const hook_load_arguments *arguments = HOOK_ARGUMENTS(hook);
    bool wanted = (cuw_mode()->instruments || cuw_mode()->replays) && arguments->loaded &&
                  arguments->image && !cuw_call_stack(&hook->call)->through_library;
    /* If the file cannot be read, the driver says why. */
    char *file = wanted && hook->detail & LOADS_FILE
                     ? cuw_files_read(arguments->image, &(size_t){0}, &(bool){0})
                     : NULL;
    const void *image = hook->detail & LOADS_FILE ? file : arguments->image;
    if (image)
        cuw_images_add(image);
    if (!wanted || !image || !cuw_mode()->instruments ||
        !hook_driver_function("cuKernelGetLibrary") || !load_in_relaxed_mode(hook, image))
        hook_forward_with_retry(hook);
    if (wanted && image && !hook->call.result && cuw_mode()->replays)
        hook_code_loaded(*(void **)arguments->loaded, hook->detail & LOADS_LIBRARY, image);
    cuw_heap_free(file);
}
