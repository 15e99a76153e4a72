/* Checks the operands of a library call, and then runs it: in the real library on a GPU, in host
 * code under --cpu, and not at all in a dry run. */
#include "base/assert.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/process.h"
#include "device/sim/direct.h"
#include "device/sim/queues.h"
#include "entry/preload/driver/code/compiling.h"
#include "entry/preload/libraries/library.h"
#include "entry/preload/next.h"
#include "ops/mpi/message.h"
#include "runtime/start.h"

bool library_computes(void) {
    return library_is_simulated() && cuw_mode()->runs_kernels;
}

static bool can_use_pageable(void) {
    int value = 0;
    return !HOOK_DRIVER(cuDeviceGetAttribute, &value, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                        hook_current_device()) &&
           value;
}

typedef struct {
    library_call *call;
    cuw_call *checked;
    const library_description *work;
    cuw_stream stream;
    cuw_epoch epoch;
} pending_work;

/* The hooks still check the library's allocations, copies and waits, but not its launches. */
int library_forward_described(const library_call *call) {
    CUW_ASSERT(!hook_launches_are_described && !cuw_inside);
    hook_launches_are_described = true;
    int status = library_forward(call);
    hook_launches_are_described = false;
    return status;
}

static cuw_result run_on_gpu(const void *data) {
    cuw_inside--;
    int status = library_forward_described(((const pending_work *)data)->call);
    cuw_inside++;
    return (cuw_result)status;
}

/* A computation that waits in a stream. Copies of the operands and the arguments follow it in the
 * same allocation. */
typedef struct {
    cuw_library_job job;
    bool is_in_graph; /* A captured job may run any number of times, and is never freed. */
    _Alignas(max_align_t) cuw_library_operand operands[];
} queued_job;

static void run_job(void *data) {
    queued_job *queued = data;
    cuw_inside++;
    cuw_library_job_run(&queued->job);
    if (!queued->is_in_graph)
        cuw_heap_free(queued);
    cuw_inside--;
}

static queued_job *copy_job(const pending_work *pending) {
    const library_description *work = pending->work;
    size_t operand_bytes =
        cuw_round_up(work->count * sizeof *work->operands, _Alignof(max_align_t));
    queued_job *queued = cuw_heap_alloc(sizeof *queued + operand_bytes + work->argument_bytes);
    if (!queued)
        return NULL;
    memcpy(queued->operands, work->operands, work->count * sizeof *work->operands);
    queued->job = (cuw_library_job){
        pending->checked->name,
        cuw_call_stack(pending->checked),
        work->compute,
        memcpy((char *)queued->operands + operand_bytes, work->arguments, work->argument_bytes),
        work->count,
        queued->operands,
        work->kind_of_failure,
        pending->stream,
        pending->epoch,
        cuw_sim_device()};
    return queued;
}

static bool is_captured(cuw_stream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return HOOK_DRIVER(cuStreamIsCapturing, stream, &status) || status;
}

static void do_nothing(void *unused) {
    (void)unused;
}

/* A dry run computes nothing, but sets the results in host memory to zero. */
static CUresult skip(const pending_work *pending) {
    const library_description *work = pending->work;
    for (const cuw_library_operand *at = work->operands; at < work->operands + work->count; at++)
        if (at->is_on_host && at->effect & CUW_OPERAND_IS_WRITTEN)
            memset((void *)at->region.start, 0, at->region.width);
    return HOOK_DRIVER(cuLaunchHostFunc, pending->stream, do_nothing, NULL);
}

static CUresult enqueue(const pending_work *pending) {
    queued_job *queued = copy_job(pending);
    if (!queued)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if ((queued->is_in_graph = is_captured(pending->stream)))
        cuw_heap_keep(queued);
    CUresult result = HOOK_DRIVER(cuLaunchHostFunc, pending->stream, run_job, queued);
    if (result)
        cuw_heap_free(queued);
    return result;
}

/* Queues the work as a host function, so that the simulated driver validates the stream and handles
 * captures. The hooks do not see that call, but if the driver refuses it, the reason is reported
 * for the library call. */
static cuw_result run_simulated(const void *data) {
    const pending_work *pending = data;
    cuw_call *outer = hook_forwarded_call;
    hook_forwarded_call = pending->checked;
    cuw_queues_lend_thread = true;
    CUresult result = library_computes() ? enqueue(pending) : skip(pending);
    cuw_queues_lend_thread = false;
    if (!result && pending->work->blocks)
        result = HOOK_DRIVER(cuStreamSynchronize, pending->stream);
    hook_forwarded_call = outer;
    pending->call->is_explained = pending->checked->is_explained;
    return result ? (cuw_result)pending->call->function->of->failed : CUW_RESULT_OK;
}

/* A call with an invalid operand is not forwarded, since it would corrupt memory or make the
 * context fail. */
int library_work(library_call *call, const library_description *work) {
    cuw_call checked = {.name = call->function->name};
    pending_work pending = {call, &checked, work, cuw_stream_resolve(work->stream, false)};
    cuw_library_call described = {pending.stream, work->count,      work->operands,
                                  work->blocks,   can_use_pageable, &pending.epoch};
    int status = call->function->of->invalid;
    call->is_explained = !cuw_call_begin(&checked) || !hook_driver_loaded() ||
                         !cuw_check_library_operands(&checked, &described);
    if (!call->is_explained)
        status = cuw_check_library_work(
            &checked, &described,
            &(cuw_real_call){library_is_simulated() ? run_simulated : run_on_gpu, &pending});
    cuw_call_end(&checked);
    return status;
}

bool library_read_scalar(uintptr_t address, void *into, size_t bytes) {
    cuw_block block;
    bool is_readable =
        address && (!cuw_message_needs_check(address, bytes) ||
                    (cuw_blocks_innermost(address, &block) && block.state == CUW_BLOCK_LIVE &&
                     block.space != CUW_SPACE_DEVICE));
    if (is_readable)
        memcpy(into, (const void *)address, bytes);
    return is_readable;
}

bool library_read_ahead(cuw_stream stream, uintptr_t address, void *into, size_t bytes) {
    cuw_window window;
    cuw_inside++;
    bool is_read = hook_driver_loaded() && !is_captured(stream) &&
                   !HOOK_DRIVER(cuStreamSynchronize, stream) &&
                   cuw_sim_open(address, bytes, &window);
    if (is_read)
        memcpy(into, (const void *)(address + window.to_host), bytes);
    cuw_inside--;
    return is_read;
}
