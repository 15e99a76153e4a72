/* Streams, their attributes, and the host functions that run in them. */
#include "device/sim/kernels/kernels.h"
#include "driver/driver.h"
#include "driver/graphs/captures.h"
#include <signal.h>

/* Calls sim_enter_stream, and finds the stream's object. The default streams share one object. */
static CUresult find_stream(CUstream *handle, cuw_sim_stream **stream) {
    static cuw_sim_stream defaults;
    TRY(sim_enter_stream(handle));
    *stream = &defaults;
    return *handle > CU_STREAM_PER_THREAD ? SIM_FIND(STREAM, *handle, stream) : CUDA_SUCCESS;
}

PROVIDE(cuStreamCreateWithPriority)(CUstream *phStream, unsigned flags, int priority) {
    cuw_sim_stream *made;
    TRY(sim_need_context());
    NEED(phStream);
    TRY(cuw_sim_backend.stream_create(phStream, flags));
    TRY(SIM_FIND(STREAM, *phStream, &made));
    made->priority = priority > 0                       ? 0
                     : priority < SIM_GREATEST_PRIORITY ? SIM_GREATEST_PRIORITY
                                                        : priority;
    return CUDA_SUCCESS;
}

PROVIDE(cuStreamCreate)(CUstream *phStream, unsigned Flags) {
    return sim_cuStreamCreateWithPriority(phStream, Flags, 0);
}

PROVIDE(cuStreamDestroy_v2)(CUstream hStream) {
    cuw_sim_stream *stream;
    TRY(SIM_FIND(STREAM, hStream, &stream));
    sim_capture_forget_stream(hStream);
    return (CUresult)cuw_sim_backend.stream_destroy(hStream);
}
ALIAS(cuStreamDestroy, cuStreamDestroy_v2);

PROVIDE(cuStreamGetFlags)(CUstream hStream, unsigned *flags) {
    TRY(sim_enter_stream(&hStream));
    NEED(flags);
    return (CUresult)cuw_sim_backend.stream_flags(hStream, flags);
}

PROVIDE(cuStreamGetPriority)(CUstream hStream, int *priority) {
    cuw_sim_stream *stream;
    TRY(find_stream(&hStream, &stream));
    NEED(priority);
    *priority = stream->priority;
    return CUDA_SUCCESS;
}

PROVIDE(cuStreamGetId)(CUstream hStream, unsigned long long *streamId) {
    TRY(sim_enter_stream(&hStream));
    NEED(streamId);
    *streamId = (uintptr_t)hStream;
    return CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuStreamGetDevice, CUstream hStream, CUdevice *device) {
    TRY(sim_enter_stream(&hStream));
    NEED(device);
    *device = cuw_sim_device();
    return CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuStreamGetCtx, CUstream hStream, CUcontext *pctx) {
    TRY(sim_enter_stream(&hStream));
    return sim_context_handle(cuw_sim_current, pctx);
}

PROVIDE_UNDECLARED(cuStreamGetCtx_v2, CUstream hStream, CUcontext *pCtx, void **pGreenCtx) {
    GIVE(pGreenCtx, NULL);
    return sim_cuStreamGetCtx(hStream, pCtx);
}

/* A stream's attributes, indexed by their ids. Each is zero until it is set. */
typedef CUstreamAttrValue attributes[CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN + 1];

static CUresult find_attributes(CUstream handle, attributes **found) {
    cuw_sim_stream *stream;
    TRY(find_stream(&handle, &stream));
    if (!stream->attributes && !(stream->attributes = cuw_heap_alloc(sizeof **found)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *found = stream->attributes;
    (**found)[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority = stream->priority;
    return CUDA_SUCCESS;
}

static bool is_attribute(CUstreamAttrID id) {
    return id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
           id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY ||
           (id >= CU_LAUNCH_ATTRIBUTE_PRIORITY && id <= CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN);
}

PROVIDE(cuStreamSetAttribute)
(CUstream hStream, CUstreamAttrID attr, const CUstreamAttrValue *value) {
    attributes *all;
    cuw_sim_stream *stream;
    TRY(find_attributes(hStream, &all));
    TRY(find_stream(&hStream, &stream));
    NEED(value && is_attribute(attr));
    (*all)[attr] = *value;
    stream->priority = (*all)[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority;
    return CUDA_SUCCESS;
}

PROVIDE(cuStreamGetAttribute)(CUstream hStream, CUstreamAttrID attr, CUstreamAttrValue *value_out) {
    attributes *all;
    TRY(find_attributes(hStream, &all));
    NEED(value_out && is_attribute(attr));
    *value_out = (*all)[attr];
    return CUDA_SUCCESS;
}

PROVIDE(cuStreamCopyAttributes)(CUstream dst, CUstream src) {
    attributes *to, *from;
    cuw_sim_stream *target;
    TRY(find_attributes(src, &from));
    TRY(find_attributes(dst, &to));
    TRY(find_stream(&dst, &target));
    memmove(to, from, sizeof *to);
    target->priority = (*to)[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority;
    return CUDA_SUCCESS;
}

static CUresult begin_wait(CUstream *stream) {
    TRY(sim_enter_stream(stream));
    TRY(sim_capture_check_stream(*stream));
    return sim_capture_check_unsafe();
}

PROVIDE(cuStreamSynchronize)(CUstream hStream) {
    TRY(begin_wait(&hStream));
    return sim_await(cuw_queues_of_stream(hStream));
}

PROVIDE(cuStreamQuery)(CUstream hStream) {
    TRY(begin_wait(&hStream));
    return sim_poll(cuw_queues_of_stream(hStream));
}

typedef struct {
    CUhostFn plain; /* Exactly one of `plain` and `with_status` is set. */
    CUstreamCallback with_status;
    CUstream stream; /* The handle as the program gave it. */
    void *data;
    int device;
    sigset_t mask; /* The function runs with the signal mask of the thread that queued it. */
} host_function;

/* After a kernel fault, only stream callbacks are called, because only they receive a status. */
static void run_function(void *data) {
    const host_function *function = data;
    CUresult status = (CUresult)cuw_sim_unseen_failure(function->device);
    sigset_t own_mask;
    pthread_sigmask(SIG_SETMASK, &function->mask, &own_mask);
    cuw_sim_in_host_function = true;
    if (function->with_status)
        function->with_status(function->stream, status, function->data);
    else if (!status)
        function->plain(function->data);
    cuw_sim_in_host_function = false;
    pthread_sigmask(SIG_SETMASK, &own_mask, NULL);
}

static CUresult enqueue_function(host_function function) {
    CUstream stream = function.stream;
    TRY(sim_enter_stream(&stream));
    NEED(function.plain || function.with_status);
    if (function.with_status)
        TRY(sim_capture_check_stream(stream));
    if (sim_is_captured(stream))
        return sim_capture(stream,
                           sim_work_host(&(CUDA_HOST_NODE_PARAMS){function.plain, function.data}));
    function.device = cuw_sim_device();
    pthread_sigmask(SIG_SETMASK, NULL, &function.mask);
    return (CUresult)cuw_queues_add_host_function(stream, run_function, &function, sizeof function);
}

PROVIDE(cuLaunchHostFunc)(CUstream hStream, CUhostFn fn, void *userData) {
    return enqueue_function((host_function){.plain = fn, .stream = hStream, .data = userData});
}
ALIAS(cuLaunchHostFunc_v2, cuLaunchHostFunc);

PROVIDE(cuStreamAddCallback)
(CUstream hStream, CUstreamCallback callback, void *userData, unsigned flags) {
    NEED(!flags);
    return enqueue_function(
        (host_function){.with_status = callback, .stream = hStream, .data = userData});
}
