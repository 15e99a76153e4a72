/* Streams, events and waits.  */
#include "base/heap.h"
#include "device/sim/kernels.h"
#include "device/sim/queues.h"
#include "entry/sim/captures.h"
#include "entry/sim/hints.h"
#include "entry/sim/work.h"
#include "ops/wait.h"
#include <stdatomic.h>
#include <time.h>

struct CUevent_st {
    unsigned flags;
    bool recorded;
    struct timespec time;
    cuw_sim_work work;
    atomic_int holders; /* the program, and each record that has yet to be reached */
};

static void let_go(cudaEvent_t event) {
    if (!--event->holders)
        cuw_heap_free(event);
}

static void reach_record(void *data) {
    cudaEvent_t event = *(cudaEvent_t *)data;
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    let_go(event);
}

static cuw_result await(const void *work) {
    cuw_queues_await(*(const cuw_sim_work *)work);
    return cuw_sim_waited();
}

static cuw_result poll(const void *work) {
    return cuw_queues_poll(*(const cuw_sim_work *)work) ? cuw_sim_waited() : CUW_RESULT_NOT_READY;
}

/* For the event or, if that is null, the stream. */
static cudaError_t wait_for(const char *name, cudaEvent_t event, cuw_stream stream,
                            cuw_result (*how)(const void *work)) {
    if (!event && !stream)
        return sim_answer(cudaErrorInvalidResourceHandle);
    SIM_BEGIN(call);
    call.name = name;
    cuw_sim_work work = event ? event->work : cuw_queues_of_stream(stream);
    cuw_check_wait(&call, &(cuw_wait){.stream = stream, .event = event},
                   &(cuw_real_call){how, &work});
    return sim_end(&call);
}

static cudaError_t wait_unless_capturing(const char *name, cudaEvent_t event, cuw_stream stream,
                                         cuw_result (*how)(const void *work)) {
    cudaError_t error = stream ? sim_capture_check_stream(stream) : sim_capture_check_event(event);
    error = error ? error : sim_capture_check_unsafe();
    return error ? error : wait_for(name, event, stream, how);
}

PROVIDED cudaError_t cudaDeviceSynchronize(void) {
    if (sim_capture_check_device())
        return cudaErrorStreamCaptureUnsupported;
    SIM_BEGIN(call);
    cuw_check_wait(&call, &(cuw_wait){0}, NULL);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    SIM_BEGIN(call);
    call.result = pStream ? cuw_device->stream_create(pStream, flags) : CUW_RESULT_INVALID_VALUE;
    if (pStream && !call.result)
        cuw_streams_created(*pStream, flags);
    return sim_answer_handle(sim_end(&call), CUW_HANDLE_STREAM, pStream);
}

PROVIDED cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    return cudaStreamCreateWithFlags(pStream, 0);
}

PROVIDED cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags,
                                                  int priority) {
    return cudaStreamCreateWithFlags(pStream, flags);
}

PROVIDED cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    sim_capture_forget_stream(stream);
    sim_hints_forget(stream);
    cuw_handles_destroyed(CUW_HANDLE_STREAM, (uintptr_t)stream);
    SIM_BEGIN(call);
    if (stream)
        cuw_streams_destroyed(stream);
    call.result = stream ? cuw_device->stream_destroy(stream) : cudaErrorInvalidResourceHandle;
    return sim_end(&call);
}

PROVIDED cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned *flags) {
    SIM_BEGIN(call);
    call.result = cuw_device->stream_flags(hStream, flags);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority) {
    *priority = 0;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long *streamId) {
    *streamId = (uintptr_t)sim_stream(hStream);
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaStreamAttrID attr,
                                            const cudaStreamAttrValue *value) {
    return sim_hints_set(sim_stream(hStream), attr, value);
}

PROVIDED cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaStreamAttrID attr,
                                            cudaStreamAttrValue *value_out) {
    return sim_hints_get(sim_stream(hStream), attr, value_out);
}

PROVIDED cudaError_t cudaStreamCopyAttributes(cudaStream_t dst, cudaStream_t src) {
    return sim_hints_copy(sim_stream(dst), sim_stream(src));
}

__attribute__((weak)) int sim_stream_device(cuw_stream stream) {
    return cuw_queues_of_stream(stream).device;
}

#if CUDART_VERSION >= 12080
PROVIDED cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int *device) {
    if (device)
        *device = sim_stream_device(sim_stream(hStream));
    return sim_answer(device ? cudaSuccess : cudaErrorInvalidValue);
}
#endif

PROVIDED cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return wait_unless_capturing(__func__, NULL, sim_stream(stream), await);
}

PROVIDED cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return wait_unless_capturing(__func__, NULL, sim_stream(stream), poll);
}

PROVIDED cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    if (!event)
        return sim_answer(cudaErrorInvalidResourceHandle);
    cudaError_t error;
    if (sim_capture_wait(sim_stream(stream), event, flags & cudaEventWaitExternal, &error))
        return error;
    SIM_BEGIN(call);
    call.result = cuw_queues_add_wait(sim_stream(stream), event->work);
    cuw_order_wait_event(sim_stream(stream), event);
    return sim_end(&call);
}

typedef struct {
    cudaHostFn_t plain; /* or */
    cudaStreamCallback_t with_status;
    cudaStream_t stream;
    void *data;
} host_function;

static void run_function(void *data) {
    const host_function *function = data;
    if (function->plain)
        function->plain(function->data);
    else
        function->with_status(function->stream, cudaSuccess, function->data);
}

static cudaError_t enqueue_function(host_function function) {
    if (!function.plain && !function.with_status)
        return sim_answer(cudaErrorInvalidValue);
    if (sim_is_captured(sim_stream(function.stream)))
        return sim_capture(sim_stream(function.stream),
                           function.plain ? sim_work_host(&(struct cudaHostNodeParams){
                                                function.plain, function.data})
                                          : sim_work_failed(cudaErrorStreamCaptureUnsupported));
    SIM_BEGIN(call);
    cuw_order_host_function(sim_stream(function.stream));
    call.result = cuw_queues_add_host_function(sim_stream(function.stream), run_function, &function,
                                               sizeof function);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
    return enqueue_function((host_function){.plain = fn, .stream = stream, .data = userData});
}

#if CUDART_VERSION >= 13020
PROVIDED cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t fn, void *userData,
                                           unsigned syncMode) {
    return cudaLaunchHostFunc(stream, fn, userData);
}
#endif

PROVIDED cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                           void *userData, unsigned flags) {
    return enqueue_function(
        (host_function){.with_status = callback, .stream = stream, .data = userData});
}

cudaError_t cuw_sim_create_event(cudaEvent_t *event, unsigned flags) {
    *event = cuw_heap_alloc(sizeof **event);
    if (*event)
        **event = (struct CUevent_st){flags, .holders = 1};
    return sim_answer(*event ? cudaSuccess : cudaErrorMemoryAllocation);
}

PROVIDED cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return sim_answer_handle(cuw_sim_create_event(event, flags), CUW_HANDLE_EVENT, event);
}

PROVIDED cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, 0);
}

PROVIDED cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!event)
        return sim_answer(cudaErrorInvalidResourceHandle);
    sim_capture_forget_event(event);
    cuw_handles_destroyed(CUW_HANDLE_EVENT, (uintptr_t)event);
    SIM_BEGIN(call);
    cuw_streams_event_destroyed(event);
    let_go(event);
    return sim_end(&call);
}

__attribute__((weak)) cudaError_t sim_record_event(cudaEvent_t event, cuw_stream stream,
                                                   bool certain) {
    if (!event)
        return sim_answer(cudaErrorInvalidResourceHandle);
    cudaError_t error;
    if (sim_capture_record(stream, event, false, &error))
        return error;
    SIM_BEGIN(call);
    cuw_streams_record(event, stream, certain);
    event->holders++;
    if ((call.result = cuw_queues_add(stream, reach_record, &event, sizeof(cudaEvent_t), NULL)))
        event->holders--;
    event->work = cuw_queues_of_stream(stream);
    event->recorded = true;
    return sim_end(&call);
}

PROVIDED cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return sim_record_event(event, sim_stream(stream), true);
}

PROVIDED cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                              unsigned flags) {
    cudaError_t error;
    if (event && flags & cudaEventRecordExternal &&
        sim_capture_record(sim_stream(stream), event, true, &error))
        return error;
    return cudaEventRecord(event, stream);
}

__attribute__((weak)) bool sim_event_is_recorded(cudaEvent_t event) {
    return event->recorded;
}

PROVIDED cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return wait_unless_capturing(__func__, event, NULL, await);
}

PROVIDED cudaError_t cudaEventQuery(cudaEvent_t event) {
    return wait_unless_capturing(__func__, event, NULL, poll);
}

static bool is_timed(cudaEvent_t event) {
    return event && event->recorded && !(event->flags & cudaEventDisableTiming);
}

PROVIDED cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    if (!is_timed(start) || !is_timed(end))
        return sim_answer(cudaErrorInvalidResourceHandle);
    cudaError_t error = wait_for(__func__, start, NULL, poll);
    if (error || (error = wait_for(__func__, end, NULL, poll)))
        return error;
    *ms = (float)((double)(end->time.tv_sec - start->time.tv_sec) * 1e3 +
                  (double)(end->time.tv_nsec - start->time.tv_nsec) / 1e6);
    return cudaSuccess;
}
