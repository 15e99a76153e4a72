/* Runs each call of the simulated runtime, and keeps the thread's last error. */
#include "entry/cudart/calls.h"
#include "base/process.h"
#include "entry/cudart/cudart.h"
#include "runtime/start.h"
#include <stdarg.h>
#include <stdio.h>

_Thread_local bool rt_is_per_thread;
static _Thread_local cudaError_t last_error;

/* A kernel's fault is a sticky error: it cannot be cleared for as long as its context exists. */
static _Atomic cudaError_t fault;
static _Atomic unsigned long long failed_context;

cudaError_t rt_reject(cudaError_t status, cuw_kind kind, const char *format, ...) {
    char message[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cuw_call call = {.name = cuw_runtime_function};
    cuw_call_begin(&call);
    cuw_call_reject(&call, kind, "%s", message);
    cuw_call_end(&call);
    return status;
}

cudaError_t rt_unsupported(const char *what) {
    return rt_reject(cudaErrorNotSupported, CUW_KIND_UNSUPPORTED_CALL,
                     "without a GPU, cuwarden does not provide %s", what);
}

static cudaError_t run(cuw_word_function *function, bool needs_context, const uintptr_t *words) {
    if (!function)
        return rt_unsupported(cuw_runtime_function);
    TRY(rt_start());
    TRY(rt_load_images());
    if (needs_context)
        TRY(rt_ensure_context());
    return STATUS(cuw_words_call(function, words));
}

static void note_failure(cudaError_t status) {
    unsigned long long context;
    last_error = status;
    if (cuw_result_is_fault((cuw_result)status) && !cuCtxGetId(NULL, &context)) {
        failed_context = context;
        fault = status;
    }
}

int rt_enter(const char *name, cuw_word_function *function, bool needs_context, bool is_per_thread,
             const uintptr_t *words) {
    const char *outer_name = cuw_runtime_function; /* A finding's handler may call the runtime. */
    bool was_per_thread = rt_is_per_thread;
    cuw_runtime_function = name + strspn(name, "_");
    rt_is_per_thread = is_per_thread;
    cudaError_t status = run(function, needs_context, words);
    if (status && status != cudaErrorNotReady)
        note_failure(status);
    cuw_runtime_function = outer_name;
    rt_is_per_thread = was_per_thread;
    return (int)status;
}

cudaError_t cudaPeekAtLastError(void) {
    unsigned long long context;
    if (last_error || !fault)
        return last_error;
    return !cuCtxGetId(NULL, &context) && context == failed_context ? fault : cudaSuccess;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error) {
    return cuw_cuda_error_name((cuw_result)error);
}

const char *cudaGetErrorString(cudaError_t error) {
    return cuw_cuda_error_text((cuw_result)error);
}
