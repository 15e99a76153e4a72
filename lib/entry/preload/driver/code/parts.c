/* Loads the parts of an instrumented library on demand, and answers the program's queries as if the
 * library were whole.
 *
 * Compiling instrumented PTX is slow, so a large library is divided into parts, and each is loaded
 * as a CUlibrary of its own. The program's loading call gets only part 0. When the driver does not
 * find a kernel there, we load the part that holds it and return the kernel from that part. Queries
 * that lead from a kernel back to its library or module are answered with part 0. */
#include "entry/preload/driver/code/parts.h"
#include "base/assert.h"
#include "base/heap.h"
#include "entry/preload/driver/code/compiling.h"
#include "entry/preload/driver/code/module_contexts.h"
#include <stdatomic.h>

/* An instrumented module or library that the program has loaded. */
typedef struct loaded {
    struct loaded *next;
    const cuw_module *module;
    bool is_library, is_divided;
    /* The handle of each part is null until it is loaded, and again after it is unloaded. */
    void *_Atomic parts[];
} loaded;

/* Records are never removed from this list, so it is read without a lock. */
static loaded *_Atomic all;

/* Returns whether parts may be loaded later. They may not if the program has asked for eager
 * loading, which promises that no code is loaded while its kernels run. Nor may they if the call
 * has compiler options, which may be outputs or be valid only during the call. */
static bool can_load_in_parts(const hooked *load) {
    CUmoduleLoadingMode mode;
    return load->detail & LOADS_LIBRARY && !hook_options_of(load).count &&
           !HOOK_DRIVER(cuModuleGetLoadingMode, &mode) && mode == CU_MODULE_LAZY_LOADING;
}

/* Reuses the record of an earlier load of the same module that has since been unloaded. Returns
 * whether there was one. */
static bool reuse_record(const loaded *wanted, void *handle) {
    for (loaded *at = all; at; at = at->next)
        if (at->module == wanted->module && at->is_library == wanted->is_library &&
            at->is_divided == wanted->is_divided &&
            atomic_compare_exchange_strong(&at->parts[0], &(void *){NULL}, handle))
            return true;
    return false;
}

bool hook_parts_load(const hooked *load, const cuw_module *module) {
    const hook_load_arguments *arguments = HOOK_ARGUMENTS(load);
    bool is_divided = module->part_count > 1 && can_load_in_parts(load);
    loaded *own = cuw_heap_alloc(sizeof *own + module->part_count * sizeof *own->parts);
    if (!own)
        return false;
    *own = (loaded){all, module, load->detail & LOADS_LIBRARY, is_divided};
    bool is_loaded = hook_compile(load, module, is_divided ? module->first_part_text : module->text,
                                  is_divided ? module->parts->kernel_count : module->kernel_count,
                                  module->kernels->symbol);
    if (!is_loaded || reuse_record(own, *(void **)arguments->loaded)) {
        cuw_heap_free(own);
        return is_loaded;
    }
    own->parts[0] = *(void **)arguments->loaded;
    while (!atomic_compare_exchange_weak(&all, &own->next, own))
        continue;
    return true;
}

/* Returns whether the record describes the CUlibrary or CUmodule `owner`. A CUmodule is recognised
 * by its marker kernel, because its handle is not enough: a library has a different CUmodule in
 * each context, and a plain module's handle is reused once its context is destroyed. */
static bool is_owner(const loaded *own, const void *owner, bool is_library) {
    CUfunction marker;
    const void *handle = own->parts[0];
    if (is_library || !handle)
        return own->is_library && handle && handle == owner;
    return (own->is_library || handle == owner) &&
           !HOOK_DRIVER(cuModuleGetFunction, &marker, (CUmodule)owner, own->module->marker);
}

static loaded *find_owner(const void *owner, bool is_library) {
    loaded *at = all;
    while (at && !is_owner(at, owner, is_library))
        at = at->next;
    return at;
}

/* Part 0 is cleared last, because that frees the record for another load. */
void hook_parts_unload(const void *owner) {
    loaded *own = owner ? all : NULL;
    while (own && own->parts[0] != owner)
        own = own->next;
    for (size_t i = own ? own->module->part_count : 0; i--;) {
        CUlibrary part = atomic_exchange(&own->parts[i], NULL);
        if (i && part)
            HOOK_DRIVER(cuLibraryUnload, part);
    }
}

/* Returns the index of the part that holds the kernel, or 0 if no later part does. Both arguments
 * may be null. */
static size_t later_part_with(const loaded *own, const char *symbol) {
    for (size_t i = 1; own && own->is_divided && symbol && i < own->module->part_count; i++)
        for (size_t k = 0; k < own->module->parts[i].kernel_count; k++)
            if (!strcmp(own->module->parts[i].kernels[k], symbol))
                return i;
    return 0;
}

const void *hook_parts_whole(const void *library) {
    for (const loaded *at = library ? all : NULL; at; at = at->next)
        for (size_t i = 1; i < at->module->part_count; i++)
            if (at->parts[i] == library)
                return at->parts[0];
    return library;
}

const void *hook_parts_holding(const void *library, const char *symbol) {
    const loaded *own = find_owner(library, true);
    const void *part = own ? own->parts[later_part_with(own, symbol)] : NULL;
    return part ? part : library;
}

/* If the driver refuses the instrumented part, the library's whole original PTX is loaded in its
 * place. That duplicates the library's variables, which is harmless because this part's kernels use
 * none of them. */
static CUresult compile_part(const hooked *hook, const cuw_module *module, const cuw_ptx_part *part,
                             CUlibrary *library) {
    hooked load = {.call = hook->call,
                   .detail = LOADS_LIBRARY,
                   .real = hook_driver_function("cuLibraryLoadData")};
    *(hook_load_arguments *)HOOK_ARGUMENTS(&load) =
        (hook_load_arguments){library, module->original.at};
    char *text = cuw_ptx_part_text(part, module->text);
    bool is_checked = text && hook_compile(&load, module, text, part->kernel_count, *part->kernels);
    cuw_heap_free(text);
    return is_checked ? CUDA_SUCCESS : (CUresult)hook_forward(&load);
}

/* The runtime asks for a kernel at its first launch, which may be during a stream capture; hence
 * the relaxed capture mode. If two threads load one part at once, the first to finish wins. */
static CUresult load_part(const hooked *hook, loaded *own, size_t index) {
    CUW_ASSERT(!index || (own->is_divided && index < own->module->part_count));
    if (own->parts[index])
        return CUDA_SUCCESS;
    CUlibrary library;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    CUresult result = compile_part(hook, own->module, &own->module->parts[index], &library);
    if (!result && !atomic_compare_exchange_strong(&own->parts[index], &(void *){NULL}, library))
        HOOK_DRIVER(cuLibraryUnload, library);
    HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    return result;
}

typedef struct HOOK_LAYOUT {
    void **pKernel;
    const void *library;
    const char *name;
} get_kernel_arguments;

static CUresult get_kernel(const hooked *hook, loaded *own, get_kernel_arguments asked) {
    size_t index = later_part_with(own, asked.name);
    CUresult result = load_part(hook, own, index);
    CUlibrary library = index ? own->parts[index] : (CUlibrary)asked.library;
    CUmodule module = (CUmodule)asked.library;
    if (!result && index && hook->detail == OF_MODULE)
        result = hook_library_module_in_context_of(&module, library, module);
    if (result)
        return result;
    return hook->detail == OF_LIBRARY
               ? HOOK_DRIVER(cuLibraryGetKernel, (CUkernel *)asked.pKernel, library, asked.name)
               : HOOK_DRIVER(cuModuleGetFunction, (CUfunction *)asked.pKernel, module, asked.name);
}

void hook_get_kernel(hooked *hook) {
    const get_kernel_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_forward_with_retry(hook);
    loaded *own = hook->call.result == CUDA_ERROR_NOT_FOUND
                      ? find_owner(arguments->library, hook->detail == OF_LIBRARY)
                      : NULL;
    if (later_part_with(own, arguments->name))
        hook->call.result = get_kernel(hook, own, *arguments);
}

typedef struct HOOK_LAYOUT {
    unsigned *count;
    const void *lib;
} count_kernels_arguments;

/* The count includes the kernels of all parts, but not our marker kernel. */
void hook_count_kernels(hooked *hook) {
    const count_kernels_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_forward_with_retry(hook);
    const loaded *own =
        hook->call.result ? NULL : find_owner(arguments->lib, hook->detail == OF_LIBRARY);
    if (own)
        *arguments->count = 0;
    for (size_t i = 0; own && i < own->module->part_count; i++)
        *arguments->count += (unsigned)own->module->parts[i].kernel_count;
}

typedef struct HOOK_LAYOUT {
    void **kernels;
    HOOK_NARROW unsigned numKernels;
    const void *lib;
} list_kernels_arguments;

void hook_list_kernels(hooked *hook) {
    const list_kernels_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_forward_with_retry(hook);
    loaded *own = hook->call.result ? NULL : find_owner(arguments->lib, hook->detail == OF_LIBRARY);
    unsigned listed = 0;
    for (size_t i = 0; own && i < own->module->part_count; i++) {
        const cuw_ptx_part *part = &own->module->parts[i];
        for (size_t k = 0;
             k < part->kernel_count && listed < arguments->numKernels && !hook->call.result; k++)
            hook->call.result =
                get_kernel(hook, own,
                           (get_kernel_arguments){&arguments->kernels[listed++], arguments->lib,
                                                  part->kernels[k]});
    }
}

typedef struct HOOK_LAYOUT {
    const void **pLib;
} kernel_library_arguments;

void hook_kernel_library(hooked *hook) {
    const kernel_library_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_forward_with_retry(hook);
    if (!hook->call.result)
        *arguments->pLib = hook_parts_whole(*arguments->pLib);
}

typedef struct HOOK_LAYOUT {
    CUmodule *hmod;
    CUfunction hfunc;
} function_module_arguments;

void hook_function_module(hooked *hook) {
    const function_module_arguments *arguments = HOOK_ARGUMENTS(hook);
    const char *symbol;
    hook_forward_with_retry(hook);
    if (hook->call.result || !all || HOOK_DRIVER(cuFuncGetName, &symbol, arguments->hfunc))
        return;
    CUmodule given = *arguments->hmod, module;
    for (const loaded *at = all; at; at = at->next) {
        size_t index = later_part_with(at, symbol);
        if (index && at->parts[index] &&
            !hook_library_module_in_context_of(&module, at->parts[index], given) &&
            module == given) {
            hook->call.result =
                (cuw_result)hook_library_module_in_context_of(arguments->hmod, at->parts[0], given);
            return;
        }
    }
}
