/* A table from the CUmodule of a library to its context, kept only when kernels are
 * instrumented. */
#include "entry/preload/driver/code/module_contexts.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "entry/preload/driver/hook.h"

typedef struct {
    CUmodule module;
    CUcontext context;
    UT_hash_handle hh;
} module_context;

static module_context *module_contexts; /* Protected by CUW_LOCK_ENTRANCE. */

static void note_in_current_context(CUmodule module) {
    module_context *added = cuw_heap_alloc(sizeof *added), *replaced = NULL;
    if (!added)
        return;
    added->module = module;
    HOOK_DRIVER(cuCtxGetCurrent, &added->context);
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_REPLACE_PTR(module_contexts, module, added, replaced);
    bool is_kept = added->hh.tbl;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    cuw_heap_free(replaced);
    if (!is_kept)
        cuw_heap_free(added);
}

CUresult hook_library_module_in_context_of(CUmodule *module, CUlibrary library, CUmodule beside) {
    const module_context *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(module_contexts, &beside, found);
    CUcontext context = found ? found->context : NULL;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    bool has_pushed = context && !HOOK_DRIVER(cuCtxPushCurrent_v2, context);
    CUresult result = HOOK_DRIVER(cuLibraryGetModule, module, library);
    if (!result)
        note_in_current_context(*module);
    if (has_pushed)
        HOOK_DRIVER(cuCtxPopCurrent_v2, &context);
    return result;
}

typedef struct HOOK_LAYOUT {
    CUmodule *pMod;
} library_module_arguments;

void hook_library_module(hooked *hook) {
    const library_module_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_forward_with_retry(hook);
    if (cuw_mode()->instruments && !hook->call.result)
        note_in_current_context(*arguments->pMod);
}

typedef struct HOOK_LAYOUT {
    CUfunction *pFunc;
} kernel_function_arguments;

void hook_kernel_function(hooked *hook) {
    const kernel_function_arguments *arguments = HOOK_ARGUMENTS(hook);
    CUmodule module;
    hook_forward_with_retry(hook);
    if (cuw_mode()->instruments && !hook->call.result &&
        !HOOK_DRIVER(cuFuncGetModule, &module, *arguments->pFunc))
        note_in_current_context(module);
}
