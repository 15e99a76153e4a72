/* The last error, and the names of errors. */
#include "entry/sim/sim.h"

static _Thread_local cudaError_t last_error;

cudaError_t sim_end(cuw_call *call) {
    cudaError_t error = (cudaError_t)call->result;
    cuw_call_end(call);
    if (error && error != cudaErrorNotReady)
        last_error = error;
    return error;
}

cudaError_t sim_answer(cudaError_t error) {
    SIM_BEGIN(call);
    call.result = (cuw_result)error;
    return sim_end(&call);
}

cudaError_t sim_unsupported(const char *name) {
    SIM_BEGIN(call);
    cuw_call_reject(&call, CUW_KIND_UNSUPPORTED_CALL,
                    "a dry run does not provide %s; this part of the program needs a GPU", name);
    call.result = cudaErrorNotSupported;
    return sim_end(&call);
}

PROVIDED cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

PROVIDED cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

typedef struct {
    cudaError_t error;
    const char *name, *text;
} description;

static description describe(cudaError_t error) {
#define KNOWN(error, text) \
    { error, #error, text }
    static const description known[] = {
        KNOWN(cudaSuccess, "no error"),
        KNOWN(cudaErrorInvalidValue, "invalid argument"),
        KNOWN(cudaErrorMemoryAllocation, "out of memory"),
        KNOWN(cudaErrorInvalidConfiguration, "invalid configuration argument"),
        KNOWN(cudaErrorInvalidPitchValue, "invalid pitch argument"),
        KNOWN(cudaErrorInvalidSymbol, "invalid device symbol"),
        KNOWN(cudaErrorInvalidMemcpyDirection, "invalid copy direction"),
        KNOWN(cudaErrorInvalidDevice, "invalid device ordinal"),
        KNOWN(cudaErrorInvalidResourceHandle, "invalid resource handle"),
        KNOWN(cudaErrorNotReady, "device not ready"),
        KNOWN(cudaErrorHostMemoryAlreadyRegistered, "the memory is already registered"),
        KNOWN(cudaErrorHostMemoryNotRegistered, "the memory is not registered"),
        KNOWN(cudaErrorNotSupported, "operation not supported in a dry run")};
    for (size_t i = 0; i < CUW_COUNT(known); i++)
        if (known[i].error == error)
            return known[i];
    return (description){error, "unrecognized error code", "unrecognized error code"};
}

PROVIDED const char *cudaGetErrorName(cudaError_t error) {
    return describe(error).name;
}

PROVIDED const char *cudaGetErrorString(cudaError_t error) {
    return describe(error).text;
}
