/* A stand-in for the shared CUDA runtime, on the host backend.
 *
 * Files named *_calls.c hold no state. They are compiled twice, the second time for the per-thread
 * default stream, when the runtime's header renames the functions that have such a form. */
#ifndef CUW_ENTRY_SIM_SIM_H
#define CUW_ENTRY_SIM_SIM_H

#include "core/call.h"
#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

/* Weak, so that of a function compiled twice under one name, one copy is used. */
#define PROVIDED __attribute__((weak, visibility("default")))

/* Most of a stand-in's arguments mean nothing without a GPU. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Begins the call named like the enclosing function. */
#define SIM_BEGIN(call)                 \
    cuw_call call = {.name = __func__}; \
    cuw_call_begin(&(call))
/* Ends it, and makes a failure the thread's last error. */
cudaError_t sim_end(cuw_call *call);
/* For a call that needs no check. */
cudaError_t sim_answer(cudaError_t error);

static inline cuw_stream sim_stream(cudaStream_t stream) {
    return cuw_stream_resolve(stream, CUW_PER_THREAD_);
}

/* The storage of a __device__ variable on the current device; null, with the call's result set, if
 * there is none. */
char *sim_symbol(cuw_call *call, const void *symbol, size_t *bytes);
const char *sim_kernel_name(const void *function);

typedef struct {
    cudaHostFn_t plain; /* or */
    cudaStreamCallback_t with_status;
    cudaStream_t stream;
    void *data;
    uint64_t turn;
} sim_function;

bool sim_functions_start(sim_function function);
void sim_functions_wait(void);

/* Reports a call that a dry run does not provide. */
cudaError_t sim_unsupported(const char *name);

#endif
