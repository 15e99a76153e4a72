/* The stream and event calls that cannot be forwarded unchanged through forwarded.def. */
#include "entry/cudart/cudart.h"

PROVIDE(cudaStreamCreate)(cudaStream_t *pStream) {
    return STATUS(cuStreamCreate(pStream, 0));
}

PROVIDE(cudaEventCreate)(cudaEvent_t *event) {
    return STATUS(cuEventCreate(event, 0));
}

/* The callback is given the stream as the program named it. */
PROVIDE(cudaStreamAddCallback)
(cudaStream_t stream, cudaStreamCallback_t callback, void *userData, unsigned flags) {
    return STATUS((rt_is_per_thread ? cuStreamAddCallback_ptsz : cuStreamAddCallback)(
        stream, (CUstreamCallback)(uintptr_t)callback, userData, flags));
}
