/* Streams and events, whose handles and flags are the runtime's. */
#include "device/sim/queues.h"
#include "entry/sim/driver/driver.h"

PROVIDED CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    return TRANSLATE(cudaStreamCreateWithFlags(phStream, Flags));
}

PROVIDED CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority) {
    return TRANSLATE(cudaStreamCreateWithPriority(phStream, flags, priority));
}

PROVIDED CUresult cuStreamDestroy(CUstream hStream) {
    return TRANSLATE(cudaStreamDestroy(hStream));
}

PROVIDED CUresult cuStreamGetFlags(CUstream hStream, unsigned *flags) {
    return TRANSLATE(cudaStreamGetFlags(hStream, flags));
}

PROVIDED CUresult cuStreamGetPriority(CUstream hStream, int *priority) {
    return TRANSLATE(cudaStreamGetPriority(hStream, priority));
}

PROVIDED CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
    return TRANSLATE(cudaStreamGetId(hStream, streamId));
}

static cudaError_t get_context(CUstream stream, CUcontext *context) {
    if (context)
        *context = sim_context_of(cuw_queues_of_stream(sim_stream(stream)).device);
    return context ? cudaSuccess : cudaErrorInvalidValue;
}

PROVIDED CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
    return TRANSLATE(get_context(hStream, pctx));
}

#if CUDA_VERSION >= 12050
PROVIDED CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx) {
    if (pGreenCtx)
        *pGreenCtx = NULL;
    return TRANSLATE(get_context(hStream, pCtx));
}
#endif

PROVIDED CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    return TRANSLATE(cudaStreamIsCapturing(hStream, (enum cudaStreamCaptureStatus *)captureStatus));
}

PROVIDED CUresult cuStreamQuery(CUstream hStream) {
    return TRANSLATE(cudaStreamQuery(hStream));
}

PROVIDED CUresult cuStreamSynchronize(CUstream hStream) {
    return TRANSLATE(cudaStreamSynchronize(hStream));
}

PROVIDED CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    return TRANSLATE(cudaStreamWaitEvent(hStream, hEvent, Flags));
}

PROVIDED CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData) {
    return TRANSLATE(cudaLaunchHostFunc(hStream, fn, userData));
}

PROVIDED CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    return TRANSLATE(phEvent ? cudaEventCreateWithFlags(phEvent, Flags) : cudaErrorInvalidValue);
}

PROVIDED CUresult cuEventDestroy(CUevent hEvent) {
    return TRANSLATE(cudaEventDestroy(hEvent));
}

PROVIDED CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    return TRANSLATE(cudaEventRecord(hEvent, hStream));
}

PROVIDED CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags) {
    return TRANSLATE(cudaEventRecordWithFlags(hEvent, hStream, flags));
}

PROVIDED CUresult cuEventQuery(CUevent hEvent) {
    return TRANSLATE(cudaEventQuery(hEvent));
}

PROVIDED CUresult cuEventSynchronize(CUevent hEvent) {
    return TRANSLATE(cudaEventSynchronize(hEvent));
}

PROVIDED CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    return TRANSLATE(cudaEventElapsedTime(pMilliseconds, hStart, hEnd));
}
