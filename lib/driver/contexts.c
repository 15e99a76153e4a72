/* The calls for contexts: their lifetime, the cuCtxPushCurrent stack, and peer access. */
#include "device/sim/kernels/kernels.h"
#include "driver/driver.h"
#include "driver/graphs/captures.h"

/* The contexts that cuCtxPushCurrent has put below the current one. */
static _Thread_local cuw_sim_context *context_stack[64];
static _Thread_local size_t depth;

/* Makes the context current until the call ends. A null handle means the current context. */
static CUresult visit(CUcontext handle) {
    cuw_sim_context *context;
    if (handle) {
        TRY(SIM_FIND(CONTEXT, handle, &context));
        sim_use_context_for_call(context);
    }
    return sim_need_active_context();
}

/* CUDA 13 added a context parameter to two functions. A client that picks the newest version by
 * name, but passes the old arguments, leaves garbage in that parameter. So a value that was never a
 * context's handle is replaced with null. */
static CUcontext null_if_garbage(CUcontext handle) {
    cuw_handle_facts unused;
    return cuw_sim_handles_find(CUW_SIM_CONTEXT, (uintptr_t)handle) ||
                   cuw_sim_handles_ended(CUW_SIM_CONTEXT, (uintptr_t)handle, &unused)
               ? handle
               : NULL;
}

CUresult sim_context_handle(cuw_sim_context *context, CUcontext *handle) {
    NEED(handle);
    if (context && context->is_primary && !context->object.handle &&
        !cuw_sim_handles_add(&context->object, CUW_SIM_CONTEXT, 0, NULL))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *handle = sim_handle(context);
    return CUDA_SUCCESS;
}

static CUresult push(cuw_sim_context *context) {
    if (depth == CUW_COUNT(context_stack))
        return sim_unsupported("a stack of more than 64 contexts");
    if (cuw_sim_current)
        context_stack[depth++] = cuw_sim_current;
    cuw_sim_current = context;
    return CUDA_SUCCESS;
}

static void pop(void) {
    cuw_sim_current = depth ? context_stack[--depth] : NULL;
}

static void end(cuw_sim_context *context) {
    cuw_sim_context *current = cuw_sim_current;
    if (!context->number)
        return;
    sim_captures_forget_context(context);
    cuw_sim_current = context;
    sim_unlock();
    cuw_sim_backend.reset();
    sim_lock();
    cuw_sim_current = current;
}

static bool are_valid_flags(unsigned flags) {
    return flags <= CU_CTX_FLAGS_MASK && __builtin_popcount(flags & CU_CTX_SCHED_MASK) <= 1;
}

PROVIDE(cuDevicePrimaryCtxRetain)(CUcontext *pctx, CUdevice dev) {
    TRY(sim_check_device(dev));
    cuw_sim_context *primary = cuw_sim_primary(dev);
    TRY(sim_context_handle(primary, pctx));
    cuw_sim_context_start(primary);
    primary->retains++;
    return CUDA_SUCCESS;
}

PROVIDE(cuDevicePrimaryCtxRelease_v2)(CUdevice dev) {
    TRY(sim_check_device(dev));
    cuw_sim_context *primary = cuw_sim_primary(dev);
    if (!primary->retains)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!--primary->retains)
        end(primary);
    return CUDA_SUCCESS;
}
ALIAS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

PROVIDE(cuDevicePrimaryCtxReset_v2)(CUdevice dev) {
    TRY(sim_check_device(dev));
    end(cuw_sim_primary(dev));
    cuw_sim_primary(dev)->flags = 0;
    return CUDA_SUCCESS;
}
ALIAS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);

PROVIDE(cuDevicePrimaryCtxSetFlags_v2)(CUdevice dev, unsigned flags) {
    TRY(sim_check_device(dev));
    NEED(are_valid_flags(flags));
    cuw_sim_primary(dev)->flags = flags;
    return CUDA_SUCCESS;
}
ALIAS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

PROVIDE(cuDevicePrimaryCtxGetState)(CUdevice dev, unsigned *flags, int *active) {
    TRY(sim_check_device(dev));
    NEED(flags && active);
    *flags = cuw_sim_primary(dev)->flags;
    *active = cuw_sim_primary(dev)->number != 0;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxCreate_v2)(CUcontext *pctx, unsigned flags, CUdevice dev) {
    TRY(sim_check_device(dev));
    NEED(pctx && are_valid_flags(flags));
    cuw_sim_context *made = sim_object_create(sizeof *made, CUW_SIM_CONTEXT, NULL);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    made->device = dev;
    made->flags = flags;
    TRY(push(made));
    cuw_sim_context_start(made);
    return sim_context_handle(made, pctx);
}
ALIAS(cuCtxCreate, cuCtxCreate_v2);

PROVIDE_UNDECLARED(cuCtxCreate_v3, CUcontext *pctx, void *affinities, int count, unsigned flags,
                   CUdevice dev) {
    return sim_cuCtxCreate_v2(pctx, flags, dev);
}

PROVIDE_UNDECLARED(cuCtxCreate_v4, CUcontext *pctx, void *parameters, unsigned flags,
                   CUdevice dev) {
    return sim_cuCtxCreate_v2(pctx, flags, dev);
}

PROVIDE(cuCtxDestroy_v2)(CUcontext ctx) {
    cuw_sim_context *context;
    TRY(SIM_FIND(CONTEXT, ctx, &context));
    if (context->is_primary)
        return sim_refuse_because(CUDA_ERROR_INVALID_CONTEXT, "it is given a primary context");
    cuw_sim_handles_remove(&context->object);
    cuw_heap_keep(context);
    end(context);
    if (cuw_sim_current == context)
        pop();
    return CUDA_SUCCESS;
}
ALIAS(cuCtxDestroy, cuCtxDestroy_v2);
/* cuCtxAttach is not provided, so detaching a context always destroys it. */
ALIAS(cuCtxDetach, cuCtxDestroy_v2);

PROVIDE(cuCtxPushCurrent_v2)(CUcontext ctx) {
    cuw_sim_context *context;
    NEED(ctx);
    TRY(SIM_FIND(CONTEXT, ctx, &context));
    return push(context);
}
ALIAS(cuCtxPushCurrent, cuCtxPushCurrent_v2);

PROVIDE(cuCtxPopCurrent_v2)(CUcontext *pctx) {
    if (!cuw_sim_current)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (pctx)
        TRY(sim_context_handle(cuw_sim_current, pctx));
    pop();
    return CUDA_SUCCESS;
}
ALIAS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

PROVIDE(cuCtxSetCurrent)(CUcontext ctx) {
    cuw_sim_context *context;
    if (!ctx) {
        pop();
        return CUDA_SUCCESS;
    }
    TRY(SIM_FIND(CONTEXT, ctx, &context));
    cuw_sim_current = context;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxGetCurrent)(CUcontext *pctx) {
    return sim_context_handle(cuw_sim_current, pctx);
}

/* This works for a primary context that has been reset too. */
PROVIDE_UNDECLARED(cuCtxGetDevice_v2, CUdevice *device, CUcontext ctx) {
    CUresult status = visit(null_if_garbage(ctx));
    NEED(device);
    if (status && (status != CUDA_ERROR_CONTEXT_IS_DESTROYED || !cuw_sim_current->is_primary))
        return status;
    *device = cuw_sim_device();
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxGetDevice)(CUdevice *device) {
    return sim_cuCtxGetDevice_v2(device, NULL);
}

PROVIDE(cuCtxGetId)(CUcontext ctx, unsigned long long *ctxId) {
    TRY(visit(ctx));
    NEED(ctxId);
    *ctxId = cuw_sim_current->number;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxGetApiVersion)(CUcontext ctx, unsigned *version) {
    TRY(visit(ctx));
    NEED(version);
    *version = 3020;
    return CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuCtxSynchronize_v2, CUcontext ctx) {
    TRY(visit(null_if_garbage(ctx)));
    TRY(sim_capture_check_context());
    return sim_await(cuw_queues_of_device(cuw_sim_device()));
}

PROVIDE(cuCtxSynchronize)(void) {
    return sim_cuCtxSynchronize_v2(NULL);
}

static CUresult find_peer(CUcontext handle, uint32_t *bit) {
    cuw_sim_context *peer;
    TRY(sim_need_context());
    TRY(SIM_FIND(CONTEXT, handle, &peer));
    *bit = 1U << peer->device;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxEnablePeerAccess)(CUcontext peerContext, unsigned Flags) {
    uint32_t peer;
    TRY(find_peer(peerContext, &peer));
    NEED(!Flags);
    if (peer == 1U << cuw_sim_device())
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (cuw_sim_devices[cuw_sim_device()].peers & peer)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    cuw_sim_devices[cuw_sim_device()].peers |= peer;
    return CUDA_SUCCESS;
}

/* This waits first, because kernels that were launched with peer access must keep it until they
 * finish. */
PROVIDE(cuCtxDisablePeerAccess)(CUcontext peerContext) {
    uint32_t peer;
    TRY(find_peer(peerContext, &peer));
    if (!(cuw_sim_devices[cuw_sim_device()].peers & peer))
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    CUresult status = sim_await(cuw_queues_of_device(cuw_sim_device()));
    cuw_sim_devices[cuw_sim_device()].peers &= ~peer;
    return status;
}
