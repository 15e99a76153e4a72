/* Hooks of the calls that allocate, free and query memory. */
#include "allocator/quarantine.h"
#include "entry/preload/driver/hook.h"
#include "ops/appearance.h"
#include "ops/memory/capacity.h"
#include "ops/memory/free.h"
#include "ops/memory/sharing.h"
#include "ops/reset.h"
#include "registry/kernels.h"
#include "runtime/start.h"
#include <cuda.h>

/* The functions for host memory have a `void **` in place of `dptr`. */
typedef struct HOOK_LAYOUT {
    CUdeviceptr *dptr;
    size_t bytesize;
} allocate_arguments;

static cuw_result acquire(const void *hook, size_t bytes, void **ptr) {
    hooked changed = *(const hooked *)hook;
    allocate_arguments *arguments = HOOK_ARGUMENTS(&changed);
    arguments->dptr = (CUdeviceptr *)ptr;
    arguments->bytesize = bytes;
    return hook_forward(&changed);
}

/* The detail is the memory's cuw_space. */
static void allocate(hooked *hook, unsigned cuda_flags, CUmemoryPool pool) {
    const allocate_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_allocation_arguments request = {
        .memory = {(cuw_space)hook->detail, hook->has_stream, false, cuda_flags, hook->stream},
        .bytes = arguments->bytesize,
        .pool = (uintptr_t)pool,
        .acquire = acquire,
        .arguments = hook};
    if (!arguments->dptr || !request.bytes) {
        hook_forward_and_check(hook);
        return;
    }
    *arguments->dptr = (uintptr_t)cuw_check_allocate(&hook->call, &request);
}

void hook_allocate(hooked *hook) {
    allocate(hook, 0, NULL);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr *dptr;
    size_t bytesize;
    CUmemoryPool pool;
} from_pool_arguments;

void hook_allocate_from_pool(hooked *hook) {
    const from_pool_arguments *arguments = HOOK_ARGUMENTS(hook);
    allocate(hook, 0, arguments->pool);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr *dptr;
    size_t bytesize;
    HOOK_NARROW unsigned flags;
} with_flags_arguments;

void hook_allocate_with_flags(hooked *hook) {
    const with_flags_arguments *arguments = HOOK_ARGUMENTS(hook);
    allocate(hook, arguments->flags, NULL);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr *dptr;
    size_t *pPitch;
    size_t WidthInBytes, Height;
    HOOK_NARROW unsigned ElementSizeBytes;
} pitched_arguments;

/* The driver's pitched allocation is a plain one whose rows are rounded up. So we compute the pitch
 * and call cuMemAlloc instead. */
void hook_allocate_pitched(hooked *hook) {
    const pitched_arguments *arguments = HOOK_ARGUMENTS(hook);
    unsigned element = arguments->ElementSizeBytes;
    cuw_allocation_arguments request = {
        .memory = {CUW_SPACE_DEVICE}, .acquire = acquire, .arguments = hook};
    size_t rounded = cuw_allocation_rows(&request, arguments->WidthInBytes, arguments->Height);
    if (!arguments->dptr || !arguments->pPitch || !request.bytes ||
        (element != 4 && element != 8 && element != 16)) {
        hook_forward_and_check(hook);
        return;
    }
    hook->real = hook_driver_function("cuMemAlloc_v2");
    *arguments->dptr = (uintptr_t)cuw_check_allocate(&hook->call, &request);
    if (*arguments->dptr)
        *arguments->pPitch = rounded;
}

static cuw_result register_range(const void *hook, size_t bytes, void **ptr) {
    (void)bytes, (void)ptr; /* A registered range is never padded. */
    return hook_forward(hook);
}

typedef struct HOOK_LAYOUT {
    void *p;
    size_t bytesize;
    HOOK_NARROW unsigned Flags;
} register_arguments;

void hook_register(hooked *hook) {
    const register_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_allocation_arguments request = {
        .memory = {.space = CUW_SPACE_PINNED, .registered = true, .cuda_flags = arguments->Flags},
        .bytes = arguments->bytesize,
        .host = arguments->p,
        .acquire = register_range,
        .arguments = hook};
    cuw_check_allocate(&hook->call, &request);
}

/* The functions for host memory have a `void *` in place of `dptr`. */
typedef struct HOOK_LAYOUT {
    CUdeviceptr dptr;
} release_arguments;

static cuw_result release(const void *hook, void *ptr) {
    hooked changed = *(const hooked *)hook;
    release_arguments *arguments = HOOK_ARGUMENTS(&changed);
    arguments->dptr = (uintptr_t)ptr;
    return hook_forward(&changed);
}

/* The detail is a cuw_release. */
void hook_release(hooked *hook) {
    const release_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_check_free(&hook->call, &(cuw_free_arguments){.ptr = (void *)arguments->dptr,
                                                      .how = (cuw_release)hook->detail,
                                                      .stream = hook->stream,
                                                      .release = release,
                                                      .arguments = hook});
}

/* Releases the quarantine's pool blocks first, so that the pool does not count them as in use. */
void hook_pool(hooked *hook) {
    cuw_quarantine_drain_pools();
    hook_forward_and_check(hook);
}

void hook_reset(hooked *hook) {
    cuw_kernels_forget_handles();
    cuw_check_reset(&hook->call, HOOK_REAL(hook));
}

typedef struct HOOK_LAYOUT {
    size_t *free, *total;
} info_arguments;

void hook_memory_info(hooked *hook) {
    const info_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_check_memory_info(&hook->call, HOOK_REAL(hook), arguments->free, arguments->total);
}

typedef struct HOOK_LAYOUT {
    size_t *bytes;
} total_arguments;

void hook_total_memory(hooked *hook) {
    const total_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_start_options();
    if (!(hook->call.result = hook_forward(hook)))
        cuw_capacity_shrink(arguments->bytes);
}

typedef CUdeviceptr address_argument HOOK_LAYOUT;

/* Forwards a query about an address, which is one of the call's arguments. If CUDA knows the
 * address only because of our padding or quarantine, an address that it does not know is passed
 * instead. Returns the bounds that the answer must give, or zeros if it needs no correction. */
static cuw_appearance forward_query(hooked *hook, address_argument *address) {
    static const char unknown;
    cuw_appearance seen = cuw_check_appearance(*address);
    if (seen.hidden)
        *address = (uintptr_t)&unknown;
    hook->call.result = hook_forward(hook);
    return seen.hidden || hook->call.result ? (cuw_appearance){0} : seen;
}

static void correct(void *answer, size_t value) {
    if (answer && value)
        *(size_t *)answer = value;
}

static void correct_attribute(CUpointer_attribute attribute, void *answer, cuw_appearance seen) {
    correct(answer, attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR ? seen.base
                    : attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE     ? seen.bytes
                                                                       : 0);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr *pbase;
    size_t *psize;
    CUdeviceptr dptr;
} range_arguments;

void hook_address_range(hooked *hook) {
    range_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_appearance seen = forward_query(hook, &arguments->dptr);
    correct(arguments->pbase, seen.base);
    correct(arguments->psize, seen.bytes);
}

typedef struct HOOK_LAYOUT {
    void *data;
    HOOK_NARROW CUpointer_attribute attribute;
    CUdeviceptr ptr;
} attribute_arguments;

void hook_attribute(hooked *hook) {
    attribute_arguments *arguments = HOOK_ARGUMENTS(hook);
    correct_attribute(arguments->attribute, arguments->data, forward_query(hook, &arguments->ptr));
}

typedef struct HOOK_LAYOUT {
    HOOK_NARROW unsigned numAttributes;
    CUpointer_attribute *attributes;
    void **data;
    CUdeviceptr ptr;
} attributes_arguments;

void hook_attributes(hooked *hook) {
    attributes_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_appearance seen = forward_query(hook, &arguments->ptr);
    for (unsigned i = 0; seen.base && i < arguments->numAttributes; i++)
        correct_attribute(arguments->attributes[i], arguments->data[i], seen);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr *pdptr;
    void *p;
} device_pointer_arguments;

void hook_device_pointer(hooked *hook) {
    device_pointer_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_check_mapped((uintptr_t)arguments->p);
    forward_query(hook, (address_argument *)&arguments->p);
}

typedef struct HOOK_LAYOUT {
    CUipcMemHandle *pHandle;
    CUdeviceptr dptr;
} export_arguments;

void hook_export(hooked *hook) {
    const export_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (cuw_check_export(&hook->call, arguments->dptr))
        hook_forward_and_check(hook);
}

/* The next parameter, the IPC handle, is a struct passed by value, and so is not one word. */
typedef struct HOOK_LAYOUT {
    CUdeviceptr *pdptr;
} import_arguments;

void hook_import(hooked *hook) {
    const import_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (cuw_call_outcome(&hook->call, hook_forward(hook)))
        cuw_check_import(&hook->call, *arguments->pdptr);
}

void hook_close_import(hooked *hook) {
    const release_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_may_wait(hook);
    if (!hook->call.result)
        cuw_check_import_closed(&hook->call, arguments->dptr);
}
