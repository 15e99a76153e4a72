/* Libraries and modules, and the kernels and variables that programs look up in them. */
#include "base/kernel_mode.h"
#include "device/sim/direct.h"
#include "driver/code/code.h"

enum { NO_PREFERENCE = -1 };

static bool is_in_current_context(const cuw_sim_object *object) {
    return object->handle && object->context == cuw_sim_current &&
           object->context_number == cuw_sim_current->number;
}

CUresult sim_library_module(sim_library *library, sim_module **module) {
    TRY(sim_need_context());
    LL_FOREACH (library->modules, *module)
        if (is_in_current_context(&(*module)->object))
            return CUDA_SUCCESS;
    if (!(*module = sim_object_create(sizeof **module, CUW_SIM_MODULE, cuw_sim_current)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*module)->library = library;
    LL_PREPEND(library->modules, *module);
    return CUDA_SUCCESS;
}

static void set_defaults(sim_function *function) {
    const cuw_cubin_kernel *traits = &function->kernel->traits;
    size_t shared = (size_t)sim_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    function->settings[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] =
        (int)(shared - cuw_min(traits->shared_bytes, shared));
    function->settings[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = NO_PREFERENCE;
    for (int axis = 0; axis < 3; axis++)
        function->settings[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis] =
            (int)traits->required_cluster[axis];
    for (int i = 0; i < CU_FUNC_ATTRIBUTE_MAX; i++)
        if (function->kernel->are_set[cuw_sim_device()] >> i & 1)
            function->settings[i] = function->kernel->settings[cuw_sim_device()][i];
}

CUresult sim_kernel_function(sim_kernel *kernel, sim_function **function) {
    sim_module *module;
    TRY(sim_library_module(kernel->library, &module));
    LL_SEARCH_SCALAR(kernel->functions, *function, module, module);
    if (*function)
        return CUDA_SUCCESS;
    if (!(*function = sim_object_create(sizeof **function, CUW_SIM_FUNCTION, cuw_sim_current)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*function)->kernel = kernel;
    (*function)->module = module;
    set_defaults(*function);
    LL_PREPEND(kernel->functions, *function);
    return CUDA_SUCCESS;
}

static bool is_placed_already(const sim_library *library, bool is_managed) {
    return is_managed && library->managed;
}

static CUresult place_variables(sim_library *library, uint64_t *addresses, size_t count) {
    for (size_t i = 0; i < count; i++) {
        cuw_cubin_variable variable = sim_library_variable(library, i);
        addresses[i] =
            is_placed_already(library, variable.is_managed)
                ? library->managed[i]
                : cuw_sim_alloc_internal(variable.is_managed ? CUW_SPACE_MANAGED : CUW_SPACE_DEVICE,
                                         cuw_sim_device(), variable.bytes);
        if (!addresses[i])
            return CUDA_ERROR_OUT_OF_MEMORY;
    }
    return CUDA_SUCCESS;
}

/* If kernels are skipped, all variables start as zero. */
static CUresult initialise_variables(const sim_library *library, const uint64_t *addresses,
                                     size_t count) {
    cuw_window window;
    for (size_t i = 0; cuw_mode()->runs_kernels && i < count; i++) {
        const cuw_ptx_symbol *variable = cuw_program_variable(library->program, i);
        if (variable->initialiser.length && !is_placed_already(library, variable->is_managed) &&
            !(cuw_sim_open(addresses[i], variable->bytes, &window) &&
              cuw_program_initialise(library->program, i, addresses,
                                     (void *)(addresses[i] + window.to_host))))
            return sim_refuse_in_words(CUDA_ERROR_NO_BINARY_FOR_GPU,
                                       (cuw_report){CUW_CAUSE_BAD_PTX, .name = "a module"},
                                       "we cannot work out the initial value of the variable %.*s",
                                       CUW_SPAN(variable->name));
    }
    return CUDA_SUCCESS;
}

CUresult sim_module_prepare(sim_module *module) {
    sim_library *library = module->library;
    size_t count = 0;
    if (module->addresses)
        return CUDA_SUCCESS;
    while (sim_library_variable(library, count).name)
        count++;
    uint64_t *addresses = cuw_heap_alloc((count + 1) * sizeof *addresses);
    CUresult status =
        addresses ? place_variables(library, addresses, count) : CUDA_ERROR_OUT_OF_MEMORY;
    if (status || (status = initialise_variables(library, addresses, count))) {
        cuw_heap_free(addresses);
        return status;
    }
    library->managed = module->addresses = addresses;
    return CUDA_SUCCESS;
}

static CUresult get_variable(sim_module *module, const char *name, CUdeviceptr *address,
                             size_t *bytes) {
    sim_library *library = module->library;
    cuw_cubin_variable variable;
    sim_kernel *kernel;
    size_t index = 0;
    NEED(name && (address || bytes));
    while ((variable = sim_library_variable(library, index)).name &&
           strcmp(variable.name, name) != 0)
        index++;
    if (!library->program && (variable.name ? cuw_mode()->runs_kernels : !library->cubin))
        return sim_refuse_without_ptx(library, name);
    if (!variable.name)
        return sim_library_kernel(library, name, &kernel) ? CUDA_ERROR_NOT_FOUND
                                                          : CUDA_ERROR_INVALID_VALUE;
    sim_use_context_for_call(module->object.context);
    TRY(sim_module_prepare(module));
    GIVE(address, module->addresses[index]);
    GIVE(bytes, variable.bytes);
    return CUDA_SUCCESS;
}

/* Frees either the managed or the other variables. They are separate because the end of a context
 * has already freed all but the managed ones. */
static void remove_variables(const sim_module *module, bool managed) {
    for (size_t i = 0; module->addresses && module->addresses[i]; i++)
        if (sim_library_variable(module->library, i).is_managed == managed)
            cuw_sim_free_internal(module->addresses[i]);
}

static CUresult unload(sim_library *library) {
    sim_await(cuw_queues_of_device(CUW_ALL_DEVICES));
    for (sim_kernel *kernel = library->kernels; kernel; kernel = kernel->hh.next) {
        for (sim_function *function = kernel->functions; function; function = function->next)
            cuw_sim_handles_remove(&function->object);
        cuw_sim_handles_remove(&kernel->object);
    }
    for (sim_module *module = library->modules; module; module = module->next) {
        if (cuw_sim_handles_find(CUW_SIM_MODULE, module->object.handle))
            remove_variables(module, false);
        if (module->addresses == library->managed)
            remove_variables(module, true);
        cuw_sim_handles_remove(&module->object);
    }
    cuw_sim_handles_remove(&library->object);
    cuw_heap_keep(library);
    return CUDA_SUCCESS;
}

static CUresult give_module(sim_library *library, CUmodule *handle) {
    sim_module *module;
    NEED(handle);
    TRY(sim_library_module(library, &module));
    *handle = sim_handle(module);
    return CUDA_SUCCESS;
}

static CUresult give_function(sim_kernel *kernel, CUfunction *handle) {
    sim_function *function;
    NEED(handle);
    TRY(sim_kernel_function(kernel, &function));
    *handle = sim_handle(function);
    return CUDA_SUCCESS;
}

static CUresult give_library(sim_library *library, CUlibrary *handle) {
    NEED(handle);
    if (!library->object.handle && !cuw_sim_handles_add(&library->object, CUW_SIM_LIBRARY, 0, NULL))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *handle = sim_handle(library);
    return CUDA_SUCCESS;
}

static unsigned count_kernels(sim_library *library) {
    unsigned count = 0;
    while (sim_library_kernel_name(library, count))
        count++;
    return count;
}

PROVIDE(cuModuleLoadDataEx)
(CUmodule *module, const void *image, unsigned numOptions, CUjit_option *options,
 void **optionValues) {
    sim_library *library;
    TRY(sim_need_context());
    sim_jit_report(numOptions, options, optionValues);
    TRY(sim_library_load(image, &library));
    return give_module(library, module);
}

PROVIDE(cuModuleLoadData)(CUmodule *module, const void *image) {
    return sim_cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}
ALIAS(cuModuleLoadFatBinary, cuModuleLoadData);

PROVIDE(cuModuleLoad)(CUmodule *module, const char *fname) {
    sim_library *library;
    TRY(sim_need_context());
    TRY(sim_library_load_file(fname, &library));
    return give_module(library, module);
}

PROVIDE(cuModuleUnload)(CUmodule hmod) {
    const sim_module *module;
    TRY(SIM_FIND(MODULE, hmod, &module));
    return module->library->object.handle ? CUDA_ERROR_NOT_PERMITTED : unload(module->library);
}

PROVIDE(cuModuleGetLoadingMode)(CUmoduleLoadingMode *mode) {
    NEED(mode);
    const char *asked = getenv("CUDA_MODULE_LOADING");
    *mode = asked && !strcmp(asked, "EAGER") ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

PROVIDE(cuModuleGetFunction)(CUfunction *hfunc, CUmodule hmod, const char *name) {
    const sim_module *module;
    sim_kernel *kernel;
    TRY(SIM_FIND(MODULE, hmod, &module));
    TRY(sim_library_kernel(module->library, name, &kernel));
    sim_use_context_for_call(module->object.context);
    return give_function(kernel, hfunc);
}

PROVIDE(cuModuleGetFunctionCount)(unsigned *count, CUmodule mod) {
    const sim_module *module;
    TRY(SIM_FIND(MODULE, mod, &module));
    NEED(count);
    *count = count_kernels(module->library);
    return CUDA_SUCCESS;
}

PROVIDE(cuModuleEnumerateFunctions)(CUfunction *functions, unsigned numFunctions, CUmodule mod) {
    const sim_module *module;
    TRY(SIM_FIND(MODULE, mod, &module));
    NEED(functions);
    for (unsigned i = 0; i < numFunctions && sim_library_kernel_name(module->library, i); i++)
        TRY(sim_cuModuleGetFunction(&functions[i], mod,
                                    sim_library_kernel_name(module->library, i)));
    return CUDA_SUCCESS;
}

PROVIDE(cuModuleGetGlobal_v2)(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
    sim_module *module;
    TRY(SIM_FIND(MODULE, hmod, &module));
    return get_variable(module, name, dptr, bytes);
}

PROVIDE(cuLibraryLoadData)
(CUlibrary *library, const void *code, CUjit_option *jitOptions, void **jitOptionsValues,
 unsigned numJitOptions, CUlibraryOption *libraryOptions, void **libraryOptionValues,
 unsigned numLibraryOptions) {
    sim_library *loaded;
    sim_jit_report(numJitOptions, jitOptions, jitOptionsValues);
    TRY(sim_library_load(code, &loaded));
    return give_library(loaded, library);
}

PROVIDE(cuLibraryLoadFromFile)
(CUlibrary *library, const char *fileName, CUjit_option *jitOptions, void **jitOptionsValues,
 unsigned numJitOptions, CUlibraryOption *libraryOptions, void **libraryOptionValues,
 unsigned numLibraryOptions) {
    sim_library *loaded;
    sim_jit_report(numJitOptions, jitOptions, jitOptionsValues);
    TRY(sim_library_load_file(fileName, &loaded));
    return give_library(loaded, library);
}

PROVIDE(cuLibraryUnload)(CUlibrary library) {
    sim_library *found;
    TRY(SIM_FIND(LIBRARY, library, &found));
    return unload(found);
}

PROVIDE(cuLibraryGetKernel)(CUkernel *pKernel, CUlibrary library, const char *name) {
    sim_library *found;
    sim_kernel *kernel;
    TRY(SIM_FIND(LIBRARY, library, &found));
    NEED(pKernel);
    TRY(sim_library_kernel(found, name, &kernel));
    *pKernel = sim_handle(kernel);
    return CUDA_SUCCESS;
}

PROVIDE(cuLibraryGetKernelCount)(unsigned *count, CUlibrary lib) {
    sim_library *found;
    TRY(SIM_FIND(LIBRARY, lib, &found));
    NEED(count);
    *count = count_kernels(found);
    return CUDA_SUCCESS;
}

PROVIDE(cuLibraryEnumerateKernels)(CUkernel *kernels, unsigned numKernels, CUlibrary lib) {
    sim_library *found;
    TRY(SIM_FIND(LIBRARY, lib, &found));
    NEED(kernels);
    for (unsigned i = 0; i < numKernels && sim_library_kernel_name(found, i); i++)
        TRY(sim_cuLibraryGetKernel(&kernels[i], lib, sim_library_kernel_name(found, i)));
    return CUDA_SUCCESS;
}

PROVIDE(cuLibraryGetModule)(CUmodule *pMod, CUlibrary library) {
    sim_library *found;
    TRY(SIM_FIND(LIBRARY, library, &found));
    return give_module(found, pMod);
}

PROVIDE(cuLibraryGetGlobal)(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name) {
    sim_library *found;
    sim_module *module;
    TRY(SIM_FIND(LIBRARY, library, &found));
    TRY(sim_library_module(found, &module));
    return get_variable(module, name, dptr, bytes);
}
ALIAS(cuLibraryGetManaged, cuLibraryGetGlobal);

PROVIDE(cuKernelGetFunction)(CUfunction *pFunc, CUkernel kernel) {
    sim_kernel *found;
    TRY(SIM_FIND(KERNEL, kernel, &found));
    return give_function(found, pFunc);
}

PROVIDE_UNDECLARED(cuKernelGetLibrary, CUlibrary *pLib, CUkernel kernel) {
    const sim_kernel *found;
    TRY(SIM_FIND(KERNEL, kernel, &found));
    return give_library(found->library, pLib);
}
