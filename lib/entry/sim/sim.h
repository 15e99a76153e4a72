/* A stand-in for the shared CUDA runtime, on the simulator.
 *
 * Files named *_calls.c hold no state. They are compiled twice, the second time for the per-thread
 * default stream, when the runtime's header renames the functions that have such a form. */
#ifndef CUW_ENTRY_SIM_SIM_H
#define CUW_ENTRY_SIM_SIM_H

#include "base/block.h"
#include "checkers/leak/handles.h"
#include "ptx/execute/program.h"
#include "registry/kernels.h"
#include "runtime/start.h"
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

/* The same for one that makes a handle, unless it has failed. */
cudaError_t sim_answer_handle(cudaError_t error, cuw_handle_type type, const void *result);

static inline cuw_stream sim_stream(cudaStream_t stream) {
    return cuw_stream_resolve(stream, CUW_PER_THREAD_);
}

int sim_stream_device(cuw_stream stream);

/* CUDA 13 gives the plain name to the form of a call that CUDA 12 numbers. */
#if CUDART_VERSION >= 13000
#define SIM_NEWER_FORM(name) name
#else
#define SIM_NEWER_FORM(name) name##_v2
#endif

/* The block that CUDA would see at the address: a freed block and our padding are not its memory.
 */
PROVIDED cuw_block cuw_sim_block_at(const void *ptr);

static inline bool sim_fill_is_aligned(const struct cudaMemsetParams *fill) {
    size_t size = fill->elementSize, pitch = fill->height > 1 ? fill->pitch : 0;
    return (size == 1 || size == 2 || size == 4) && ((uintptr_t)fill->dst | pitch) % size == 0;
}

/* Fills with elements of 1, 2 or 4 bytes. Unless `async`, the stream is a default stream. */
PROVIDED cudaError_t cuw_sim_fill(const struct cudaMemsetParams *elements, cuw_stream stream,
                                  bool async);

/* The storage of a __device__ variable on the current device; null, with the call's result set, if
 * there is none. */
char *sim_symbol(cuw_call *call, const void *symbol, size_t *bytes);

typedef struct {
    const cuw_kernel *kernel;
    int architecture;                 /* that it was built for, as in 90 */
    _Atomic int dynamic_shared_limit; /* bytes */
    size_t most_threads, shared_bytes, local_bytes;
    struct sim_module *module;
    const cuw_program_kernel *code; /* with --cpu, if it has PTX */
} sim_function;

/* Never null. */
sim_function *sim_function_of(const void *stub);

size_t sim_blocks_to_a_processor(const sim_function *function, size_t threads, size_t shared);
/* Reports that --cpu cannot use a kernel or a variable of the module, and fails the call. */
void sim_report_no_code(cuw_call *call, const struct sim_module *module, const char *name);
/* Makes blocks of the `__managed__` variables of a module, or of all for null. */
void sim_place_managed_variables(cuw_call *call, const struct sim_module *module);

/* A launch with its own copy of the arguments, so that it can be made later, and again. */
typedef struct {
    const void *stub;
    dim3 grid, block;
    size_t shared;
    bool is_cooperative;
    void *parameters; /* from cuw_heap_alloc, and the holder's to free; null in a dry run */
    size_t parameter_bytes;
    const cuw_stack *made_at; /* if it is a graph's node */
} sim_kernel_call;

/* Checks the launch's shape and copies its arguments. */
cudaError_t sim_kernel_pack(sim_kernel_call *kernel, void **arguments, bool is_node);
/* Queues a packed launch in a stream that is not being captured. */
cudaError_t sim_kernel_launch(const sim_kernel_call *kernel, cuw_stream stream);

/* The limits of a launch on every GPU, and of an H100's shared memory. */
enum {
    SIM_BLOCK_THREADS = 1024,
    SIM_BLOCK_DEPTH = 64,
    SIM_GRID_HEIGHT = 65535,
    SIM_SHARED_BYTES = 48 << 10,
    SIM_SHARED_BYTES_ON_REQUEST = 227 << 10,
    SIM_PROCESSORS = 132,
    SIM_ARCHITECTURE = 90
};

/* One that the program does not hold. */
PROVIDED cudaError_t cuw_sim_create_event(cudaEvent_t *event, unsigned flags);
/* Records the event behind the stream's work; unless `certain`, behind the start of its last. */
cudaError_t sim_record_event(cudaEvent_t event, cuw_stream stream, bool certain);
/* Whether it has been, outside a capture. */
bool sim_event_is_recorded(cudaEvent_t event);

/* Reports a call, or a use of one, that needs a GPU. */
cudaError_t sim_unsupported(const char *name);

/* Exported for the stand-in driver, as are the other cuw_sim_ functions here. */
CUW_SHARED cudaError_t cuw_sim_unsupported(const char *name);
CUW_SHARED void cuw_sim_set_last_error(cudaError_t error);

#endif
