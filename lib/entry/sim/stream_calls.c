/* Streams, events and waits. All work is done by the time its call returns. */
#include "base/heap.h"
#include "entry/sim/sim.h"
#include "ops/wait.h"
#include "sync/streams.h"
#include <time.h>

struct CUevent_st {
    unsigned flags;
    bool recorded;
    struct timespec time;
};

static cudaError_t wait_for(const char *name, cuw_wait wait) {
    SIM_BEGIN(call);
    call.name = name;
    sim_functions_wait();
    cuw_waits_note(&call, &wait, true);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaDeviceSynchronize(void) {
    return wait_for(__func__, (cuw_wait){0});
}

PROVIDED cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    SIM_BEGIN(call);
    call.result = pStream ? cuw_device->stream_create(pStream, flags) : CUW_RESULT_INVALID_VALUE;
    if (pStream && !call.result)
        cuw_streams_created(*pStream, flags);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    return cudaStreamCreateWithFlags(pStream, 0);
}

PROVIDED cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags,
                                                  int priority) {
    return cudaStreamCreateWithFlags(pStream, flags);
}

PROVIDED cudaError_t cudaStreamDestroy(cudaStream_t stream) {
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

PROVIDED cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                           enum cudaStreamCaptureStatus *pCaptureStatus) {
    *pCaptureStatus = cudaStreamCaptureStatusNone;
    return sim_answer(cudaSuccess);
}

PROVIDED cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return wait_for(__func__, (cuw_wait){.stream = sim_stream(stream)});
}

PROVIDED cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return cudaStreamSynchronize(stream);
}

PROVIDED cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    if (!event)
        return sim_answer(cudaErrorInvalidResourceHandle);
    SIM_BEGIN(call);
    cuw_streams_wait_event(sim_stream(stream), event);
    return sim_end(&call);
}

static cudaError_t enqueue_function(sim_function function) {
    if (!function.plain && !function.with_status)
        return sim_answer(cudaErrorInvalidValue);
    SIM_BEGIN(call);
    cuw_streams_host_function(sim_stream(function.stream));
    call.result = sim_functions_start(function) ? CUW_RESULT_OK : CUW_RESULT_NO_MEMORY;
    return sim_end(&call);
}

PROVIDED cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
    return enqueue_function((sim_function){.plain = fn, .stream = stream, .data = userData});
}

PROVIDED cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                           void *userData, unsigned flags) {
    return enqueue_function(
        (sim_function){.with_status = callback, .stream = stream, .data = userData});
}

PROVIDED cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    *event = cuw_heap_alloc(sizeof **event);
    if (*event)
        (*event)->flags = flags;
    return sim_answer(*event ? cudaSuccess : cudaErrorMemoryAllocation);
}

PROVIDED cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, 0);
}

PROVIDED cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!event)
        return sim_answer(cudaErrorInvalidResourceHandle);
    SIM_BEGIN(call);
    cuw_streams_event_destroyed(event);
    free(event);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (!event)
        return sim_answer(cudaErrorInvalidResourceHandle);
    SIM_BEGIN(call);
    cuw_streams_record(event, sim_stream(stream));
    event->recorded = !clock_gettime(CLOCK_MONOTONIC, &event->time);
    return sim_end(&call);
}

PROVIDED cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                              unsigned flags) {
    return cudaEventRecord(event, stream);
}

PROVIDED cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return event ? wait_for(__func__, (cuw_wait){.event = event})
                 : sim_answer(cudaErrorInvalidResourceHandle);
}

PROVIDED cudaError_t cudaEventQuery(cudaEvent_t event) {
    return cudaEventSynchronize(event);
}

static bool is_timed(cudaEvent_t event) {
    return event && event->recorded && !(event->flags & cudaEventDisableTiming);
}

PROVIDED cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    if (!is_timed(start) || !is_timed(end))
        return sim_answer(cudaErrorInvalidResourceHandle);
    *ms = (float)((double)(end->time.tv_sec - start->time.tv_sec) * 1e3 +
                  (double)(end->time.tv_nsec - start->time.tv_nsec) / 1e6);
    return cudaEventSynchronize(start) ? cudaErrorUnknown : cudaEventSynchronize(end);
}
