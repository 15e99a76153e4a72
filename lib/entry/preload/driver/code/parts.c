/* Loads a rewritten library's parts on demand, and answers the program's questions about its
 * kernels as if it were whole. */
#include "entry/preload/driver/code/parts.h"
#include "base/heap.h"
#include "entry/preload/driver/code/compiling.h"
#include "entry/preload/driver/code/module_contexts.h"
#include <stdatomic.h>

/* A rewritten module or library that the program has loaded. */
typedef struct loaded {
    struct loaded *next;
    const cuw_module *module;
    bool is_library, is_divided;
    /* The handle of each part is null until it is loaded, and again after it is unloaded. */
    void *_Atomic parts[];
} loaded;

/* It only grows, so it is read without a lock. */
static loaded *_Atomic all;

/* A program asks for eager loading so that no code is loaded while its kernels run. The compiler's
 * options may be outputs, or depend on the call, so they cannot be applied later. */
static bool can_load_in_parts(const hooked *load) {
    CUmoduleLoadingMode mode;
    return load->detail & LOADS_LIBRARY && !hook_options_of(load).count &&
           !HOOK_DRIVER(cuModuleGetLoadingMode, &mode) && mode == CU_MODULE_LAZY_LOADING;
}

/* Gives the handle the record of an earlier load of the same kind, if one has been unloaded. */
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

/* The module of a library has another handle in each context, and the handle of a plain module is
 * used again once its context has gone. So a module is known by its marker. */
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

/* Returns 0 for a kernel that is not in a later part, or does not exist. Accepts null. */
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

/* If the driver refuses the checked form, the original PTX stands in for the part. The part's
 * kernels use none of its variables, so it does not matter that those are then loaded twice. */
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

/* The runtime asks for a kernel at its first launch, which may be a captured one. If two threads
 * load one part at once, the first to finish wins. */
static CUresult load_part(const hooked *hook, loaded *own, size_t index) {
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
        result = hook_library_module_beside(&module, library, module);
    if (result)
        return result;
    return hook->detail == OF_LIBRARY
               ? HOOK_DRIVER(cuLibraryGetKernel, (CUkernel *)asked.pKernel, library, asked.name)
               : HOOK_DRIVER(cuModuleGetFunction, (CUfunction *)asked.pKernel, module, asked.name);
}

void hook_get_kernel(hooked *hook) {
    const get_kernel_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_needs_memory(hook);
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

/* The program sees the kernels of all parts, and not the marker. */
void hook_count_kernels(hooked *hook) {
    const count_kernels_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_needs_memory(hook);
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
    hook_needs_memory(hook);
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
    hook_needs_memory(hook);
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
    hook_needs_memory(hook);
    if (hook->call.result || !all || HOOK_DRIVER(cuFuncGetName, &symbol, arguments->hfunc))
        return;
    CUmodule given = *arguments->hmod, module;
    for (const loaded *at = all; at; at = at->next) {
        size_t index = later_part_with(at, symbol);
        if (index && at->parts[index] &&
            !hook_library_module_beside(&module, at->parts[index], given) && module == given) {
            hook->call.result =
                (cuw_result)hook_library_module_beside(arguments->hmod, at->parts[0], given);
            return;
        }
    }
}
