/* A table from each loaded CUmodule or CUlibrary to its image, in which a replay finds the PTX. */
#include "entry/preload/driver/code/loaded_code.h"
#include "base/heap.h"
#include "base/locks.h"
#include "entry/preload/driver/code/kernels.h"
#include "entry/preload/driver/code/parts.h"
#include "entry/preload/driver/hook.h"
#include "ptx/binary/fatbin.h"
#include <cuda.h>
#include <elf.h>

typedef struct {
    cuw_loaded_code code;
    UT_hash_handle hh;
    /* A copy of the image, because the program may free its own after loading. It is empty for a
     * fatbin wrapper, which lasts while it is loaded, and for a cubin, which has no PTX. */
    _Alignas(8) char copy[];
} loaded;

static loaded *all; /* Protected by CUW_LOCK_ACCESS. */

/* Accepts null. */
static void discard(loaded *old) {
    if (old)
        cuw_code_unloaded(&old->code);
    cuw_heap_free(old);
}

void hook_code_loaded(const void *owner, bool is_library, const void *image) {
    bool lasts = cuw_fatbin_is_wrapper(image), is_cubin = !strncmp(image, ELFMAG, SELFMAG);
    size_t bytes = lasts || is_cubin         ? 0
                   : cuw_fatbin_bytes(image) ? cuw_fatbin_bytes(image)
                                             : strlen(image);
    loaded *added = cuw_heap_alloc(sizeof *added + bytes + 1), *replaced;
    if (!added)
        return;
    added->code = (cuw_loaded_code){owner,
                                    lasts      ? image
                                    : is_cubin ? NULL
                                               : memcpy(added->copy, image, bytes),
                                    is_library, bytes ? cuw_hash(image, bytes) : (uintptr_t)image};
    cuw_lock(CUW_LOCK_ACCESS);
    HASH_REPLACE(hh, all, code.owner, sizeof owner, added, replaced);
    cuw_unlock(CUW_LOCK_ACCESS);
    discard(replaced);
    if (!added->hh.tbl)
        cuw_heap_free(added);
}

static loaded *find(const void *owner) {
    loaded *found;
    cuw_lock(CUW_LOCK_ACCESS);
    HASH_FIND(hh, all, &owner, sizeof owner, found);
    cuw_unlock(CUW_LOCK_ACCESS);
    return found;
}

void hook_code_unloaded(const void *owner) {
    loaded *found;
    cuw_lock(CUW_LOCK_ACCESS);
    HASH_FIND(hh, all, &owner, sizeof owner, found);
    if (found)
        HASH_DELETE(hh, all, found);
    cuw_unlock(CUW_LOCK_ACCESS);
    discard(found);
}

/* The driver does not tell which library a CUfunction comes from, so this looks for the kernel in
 * each library. The lock is released around the driver calls. */
static loaded *find_library_of(const void *handle, const char *symbol) {
    for (size_t index = 0;; index++) {
        cuw_lock(CUW_LOCK_ACCESS);
        const loaded *at = all;
        for (size_t i = 0; at && i < index; i++)
            at = at->hh.next;
        cuw_loaded_code code = at ? at->code : (cuw_loaded_code){0};
        cuw_unlock(CUW_LOCK_ACCESS);
        CUkernel kernel;
        CUfunction function;
        if (!at || (code.is_library &&
                    !HOOK_DRIVER(cuLibraryGetKernel, &kernel,
                                 (CUlibrary)hook_parts_holding(code.owner, symbol), symbol) &&
                    (kernel == handle ||
                     (!HOOK_DRIVER(cuKernelGetFunction, &function, kernel) && function == handle))))
            return find(code.owner);
    }
}

cuw_loaded_code *hook_code_of(const void *handle, const char *symbol) {
    bool is_library;
    const void *owner = hook_owner_of_kernel(handle, &is_library);
    loaded *found = find(owner);
    return (cuw_loaded_code *)(found || is_library ? found : find_library_of(handle, symbol));
}

int hook_architecture_of(int device) {
    int major = 0, minor = 0;
    HOOK_DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    HOOK_DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return 10 * major + minor;
}
