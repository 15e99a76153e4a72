/* The last error, and the names of errors. */
#include "base/process.h"
#include "device/sim/kernels.h"
#include "entry/sim/sim.h"
#include <string.h>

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
    cuw_call_reject(&call, CUW_KIND_UNSUPPORTED_CALL, "without a GPU, cuwarden does not provide %s",
                    name);
    call.result = cudaErrorNotSupported;
    return sim_end(&call);
}

cudaError_t cuw_sim_unsupported(const char *name) {
    return sim_unsupported(name);
}

void cuw_sim_set_last_error(cudaError_t error) {
    last_error = error;
}

PROVIDED cudaError_t cudaPeekAtLastError(void) {
    return last_error ? last_error : (cudaError_t)cuw_sim_failure();
}

PROVIDED cudaError_t cudaGetLastError(void) {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

/* Our private runtime knows them all. It looks for the driver, which is told that we are asking. */
static const char *ask_runtime(const char *(*ask)(cuw_result), cudaError_t error) {
    cuw_inside++;
    const char *answer = ask((cuw_result)error);
    cuw_inside--;
    return answer;
}

PROVIDED const char *cudaGetErrorName(cudaError_t error) {
    return ask_runtime(cuw_cuda_error_name, error);
}

PROVIDED const char *cudaGetErrorString(cudaError_t error) {
    return ask_runtime(cuw_cuda_error_text, error);
}

cudaError_t sim_answer_handle(cudaError_t error, cuw_handle_type type, const void *result) {
    uintptr_t handle;
    if (error || !result)
        return sim_answer(error);
    SIM_BEGIN(call);
    cuw_handles_created(&call, type, *(uintptr_t *)memcpy(&handle, result, sizeof handle));
    return sim_end(&call);
}
