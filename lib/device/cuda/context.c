/* Loads the driver's functions, numbers the program's contexts, and gives each context the stream,
 * pinned memory and kernels that the checks need. */
#include "device/cuda/context.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/locks.h"
#include <dlfcn.h>
#include <unistd.h>

cuw_driver_calls cuw_driver;

/* Entries are never removed, so the list is read without the lock. */
static cuw_context *_Atomic contexts;

bool cuw_driver_load(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool whole = library != NULL;
    cuw_driver_calls found;
/* The name passes through two macros, so that cuda.h first expands it to its versioned form. */
#define SYMBOL(name) #name
#define LOAD(name) whole = whole && (*(void **)&found.name = dlsym(library, SYMBOL(name)));
    CUW_DRIVER_CALLS(LOAD);
    *(void **)&found.stream_green_context = whole ? dlsym(library, "cuStreamGetGreenCtx") : NULL;
    *(void **)&found.record_context_event = whole ? dlsym(library, "cuCtxRecordEvent") : NULL;
    cuw_lock(CUW_LOCK_CONTEXTS);
    if (whole && !cuw_driver.cuCtxGetId)
        cuw_driver = found;
    cuw_unlock(CUW_LOCK_CONTEXTS);
    return whole;
}

cuw_result cuw_context_identify(uintptr_t address, uint64_t *id) {
    CUpointer_attribute which = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *into = id;
    *id = 0;
    return (cuw_result)cuw_driver.cuPointerGetAttributes(1, &which, &into, address);
}

static bool equip(cuw_context *context) {
    int least = 0, greatest = 0;
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    if (cudaThreadExchangeStreamCaptureMode(&mode))
        return false;
    bool ready =
        !cudaDeviceGetStreamPriorityRange(&least, &greatest) &&
        !cudaStreamCreateWithPriority(&context->stream, cudaStreamNonBlocking, greatest) &&
        !cudaHostAlloc((void **)&context->mailbox, cuw_round_up(sizeof(cuw_mailbox), 64 * CUW_KIB),
                       cudaHostAllocMapped) &&
        !cuw_context_identify((uintptr_t)context->mailbox, &context->mailbox_id);
    if (ready) {
        memset(context->mailbox, 0, offsetof(cuw_mailbox, slots));
        ready = !cuw_load_checks(&context->kernels);
    }
    if (!ready && context->stream)
        cudaStreamDestroy(context->stream);
    cudaThreadExchangeStreamCaptureMode(&mode);
    return ready;
}

static uint32_t number_of(unsigned long long driver_id) {
    for (const cuw_context *context = contexts; context; context = context->next)
        if (context->driver_id == driver_id)
            return context->number;
    return 0;
}

static uint32_t adopt(CUcontext handle, unsigned long long driver_id) {
    cuw_context *context = cuw_heap_alloc(sizeof *context);
    if (!context || !equip(context)) {
        cuw_heap_free(context);
        return 0;
    }
    context->handle = handle;
    context->driver_id = driver_id;
    context->next = contexts;
    context->number = context->next ? context->next->number + 1 : 1;
    contexts = context;
    return context->number;
}

static bool identify_current(CUcontext *handle, unsigned long long *driver_id) {
    return !cuw_driver.cuCtxGetCurrent(handle) && *handle &&
           !cuw_driver.cuCtxGetId(*handle, driver_id);
}

static uint32_t find_or_adopt(CUcontext handle, unsigned long long driver_id) {
    cuw_lock(CUW_LOCK_CONTEXTS);
    uint32_t number = number_of(driver_id);
    number = number ? number : adopt(handle, driver_id);
    cuw_unlock(CUW_LOCK_CONTEXTS);
    return number;
}

static bool is_green(void) {
    void *green = NULL;
    return cuw_driver.stream_green_context &&
           !cuw_driver.stream_green_context(CU_STREAM_LEGACY, &green) && green;
}

static uint32_t primary_context(void) {
    CUdevice device;
    CUcontext primary;
    unsigned long long driver_id;
    uint32_t number = 0;
    if (cuw_driver.cuCtxGetDevice(&device) || cuw_driver.cuDevicePrimaryCtxRetain(&primary, device))
        return 0;
    if (!cuw_driver.cuCtxPushCurrent(primary)) {
        number = identify_current(&primary, &driver_id) ? find_or_adopt(primary, driver_id) : 0;
        cuw_driver.cuCtxPopCurrent(&primary);
    }
    cuw_driver.cuDevicePrimaryCtxRelease(device);
    return number;
}

/* A green context is a partition of the primary context. It shares that context's memory, and
 * destroying it frees no block, so it gets the primary context's number. */
uint32_t cuw_context_current(void) {
    CUcontext handle = NULL;
    unsigned long long driver_id;
    if (!identify_current(&handle, &driver_id))
        return 0;
    uint32_t number = number_of(driver_id);
    return number ? number : is_green() ? primary_context() : find_or_adopt(handle, driver_id);
}

static cuw_context *find_alive(uint32_t number) {
    cuw_context *context = contexts;
    while (context && context->number != number)
        context = context->next;
    uint64_t id;
    if (!context || cuw_context_identify((uintptr_t)context->mailbox, &id))
        return NULL;
    return id == context->mailbox_id ? context : NULL;
}

bool cuw_context_alive(uint32_t number) {
    return find_alive(number) != NULL;
}

cuw_result cuw_context_enter(uint32_t number, cuw_visit *visit) {
    *visit = (cuw_visit){find_alive(number), false, CU_STREAM_CAPTURE_MODE_RELAXED};
    if (!visit->context)
        return cudaErrorContextIsDestroyed;
    CUcontext current = NULL;
    cuw_result result = (cuw_result)cuw_driver.cuCtxGetCurrent(&current);
    visit->pushed = current != visit->context->handle;
    if (!result && visit->pushed)
        result = (cuw_result)cuw_driver.cuCtxPushCurrent(visit->context->handle);
    if (result)
        return result;
    result = (cuw_result)cuw_driver.cuThreadExchangeStreamCaptureMode(&visit->mode);
    if (result && visit->pushed)
        cuw_driver.cuCtxPopCurrent(&current);
    return result;
}

void cuw_context_leave(cuw_visit *visit) {
    CUcontext popped;
    cuw_driver.cuThreadExchangeStreamCaptureMode(&visit->mode);
    if (visit->pushed)
        cuw_driver.cuCtxPopCurrent(&popped);
}

/* Waits for the current context's work. This polls, because a thread that is still inside
 * cuCtxSynchronize when CUDA shuts down crashes. A driver without cuCtxRecordEvent can only be
 * asked about the streams that synchronise with the legacy stream. */
static CUresult await_current(const cuw_context *context, uint64_t deadline) {
    enum { NAP_MICROSECONDS = 200 };
    CUevent event = NULL;
    CUresult result = cuw_driver.record_context_event
                          ? cuw_driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING)
                          : CUDA_SUCCESS;
    if (event)
        result = cuw_driver.record_context_event(context->handle, event);
    for (bool asks = !result; asks;) {
        result =
            event ? cuw_driver.cuEventQuery(event) : cuw_driver.cuStreamQuery(CU_STREAM_LEGACY);
        if ((asks = result == CUDA_ERROR_NOT_READY && cuw_nanoseconds() < deadline))
            usleep(NAP_MICROSECONDS);
    }
    if (event)
        cuw_driver.cuEventDestroy(event);
    return result;
}

cuw_result cuw_context_await_all(unsigned milliseconds) {
    uint64_t deadline = cuw_nanoseconds() + (uint64_t)milliseconds * 1000000;
    cuw_result outcome = CUW_RESULT_OK;
    for (const cuw_context *context = contexts; context; context = context->next) {
        cuw_visit visit;
        if (cuw_context_enter(context->number, &visit))
            continue;
        cuw_result result = (cuw_result)await_current(context, deadline);
        cuw_context_leave(&visit);
        if (cuw_result_is_fault(result) || (!outcome && result == CUW_RESULT_NOT_READY))
            outcome = result;
    }
    return outcome;
}
