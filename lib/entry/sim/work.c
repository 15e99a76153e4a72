#include "entry/sim/work.h"

static sim_work invalid(void) {
    return sim_work_failed(cudaErrorInvalidValue);
}

static sim_work unsupported(const char *what) {
    return sim_work_failed(sim_unsupported(what));
}

sim_work sim_work_kernel(const struct cudaKernelNodeParams *launch) {
    if (!launch || !launch->func)
        return invalid();
    if (launch->extra)
        return unsupported("a kernel node with its arguments in `extra`");
    sim_work work = {cudaGraphNodeTypeKernel, .kernel = {launch->func, launch->gridDim,
                                                         launch->blockDim, launch->sharedMemBytes}};
    cudaError_t error = sim_kernel_pack(&work.kernel, launch->kernelParams, true);
    if (error)
        sim_work_release(&work);
    return error ? sim_work_failed(error) : work;
}

sim_work sim_work_copy(const struct cudaMemcpy3DParms *copy) {
    if (!copy)
        return invalid();
    if (copy->kind > cudaMemcpyDefault)
        return sim_work_failed(cudaErrorInvalidMemcpyDirection);
    return (sim_work){cudaGraphNodeTypeMemcpy, .copy = *copy};
}

sim_work sim_work_linear_copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return sim_work_copy(&(struct cudaMemcpy3DParms){.srcPtr = {(void *)from, bytes, bytes, 1},
                                                     .dstPtr = {to, bytes, bytes, 1},
                                                     .extent = {bytes, 1, 1},
                                                     .kind = kind});
}

char *sim_within_symbol(cuw_call *call, const void *symbol, size_t offset) {
    size_t bytes = 0;
    char *storage = sim_symbol(call, symbol, &bytes);
    if (storage && offset > bytes)
        cuw_call_reject(call, CUW_KIND_OUT_OF_BOUNDS,
                        "copy starts at offset %zu of a device variable of %zu bytes", offset,
                        bytes);
    return call->result ? NULL : storage + offset;
}

static cudaError_t locate(char **at, const void *symbol, size_t offset) {
    SIM_BEGIN(call);
    call.name = "a graph's copy";
    *at = sim_within_symbol(&call, symbol, offset);
    return sim_end(&call);
}

sim_work sim_work_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                            enum cudaMemcpyKind kind) {
    char *to;
    cudaError_t error = locate(&to, symbol, offset);
    return error ? sim_work_failed(error) : sim_work_linear_copy(to, from, bytes, kind);
}

sim_work sim_work_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset,
                              enum cudaMemcpyKind kind) {
    char *from;
    cudaError_t error = locate(&from, symbol, offset);
    return error ? sim_work_failed(error) : sim_work_linear_copy(to, from, bytes, kind);
}

sim_work sim_work_fill(const struct cudaMemsetParams *fill) {
    return fill && sim_fill_is_aligned(fill) ? (sim_work){cudaGraphNodeTypeMemset, .fill = *fill}
                                             : invalid();
}

sim_work sim_work_host(const struct cudaHostNodeParams *host) {
    return host && host->fn ? (sim_work){cudaGraphNodeTypeHost, .host = *host} : invalid();
}

sim_work sim_work_child(cudaGraph_t graph) {
    if (!graph)
        return invalid();
    sim_work work = {cudaGraphNodeTypeGraph};
    cudaError_t error =
        graph->has_memory_nodes ? cudaErrorNotSupported : sim_graph_copy(&work.child, graph);
    return error ? sim_work_failed(error) : work;
}

sim_work sim_work_record(cudaEvent_t event) {
    return event ? (sim_work){cudaGraphNodeTypeEventRecord, .event = event} : invalid();
}

sim_work sim_work_wait(cudaEvent_t event) {
    return event ? (sim_work){cudaGraphNodeTypeWaitEvent, .event = event} : invalid();
}

sim_work sim_work_allocation(void **address, size_t bytes, int device) {
    sim_work work = {cudaGraphNodeTypeMemAlloc};
    cudaError_t error = sim_graph_block_create(&work.block, bytes, device);
    if (error)
        return sim_work_failed(error);
    *address = sim_graph_block_describe(work.block).dptr;
    return work;
}

sim_work sim_work_free(const void *address) {
    sim_graph_block *block = sim_graph_block_find(address);
    return block ? (sim_work){cudaGraphNodeTypeMemFree, .block = block} : invalid();
}

static sim_work child_of(const struct cudaChildGraphNodeParams *child) {
#if CUDART_VERSION >= 12090
    if (child->ownership == cudaGraphChildGraphOwnershipMove)
        return unsupported("a child graph that is moved into its parent");
#endif
    return sim_work_child(child->graph);
}

sim_work sim_work_of_any_type(struct cudaGraphNodeParams *parameters) {
    if (!parameters)
        return invalid();
    const struct cudaKernelNodeParamsV2 *kernel = &parameters->kernel;
    const struct cudaMemsetParamsV2 *fill = &parameters->memset;
    struct cudaMemAllocNodeParamsV2 *block = &parameters->alloc;
    switch (parameters->type) {
    case cudaGraphNodeTypeKernel:
        return sim_work_kernel(&(struct cudaKernelNodeParams){
            kernel->func, kernel->gridDim, kernel->blockDim, kernel->sharedMemBytes,
            kernel->kernelParams, kernel->extra});
    case cudaGraphNodeTypeMemcpy:
        return sim_work_copy(&parameters->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return sim_work_fill(&(struct cudaMemsetParams){
            fill->dst, fill->pitch, fill->value, fill->elementSize, fill->width, fill->height});
    case cudaGraphNodeTypeHost:
        return sim_work_host(
            &(struct cudaHostNodeParams){parameters->host.fn, parameters->host.userData});
    case cudaGraphNodeTypeGraph:
        return child_of(&parameters->graph);
    case cudaGraphNodeTypeEmpty:
        return (sim_work){cudaGraphNodeTypeEmpty};
    case cudaGraphNodeTypeWaitEvent:
        return sim_work_wait(parameters->eventWait.event);
    case cudaGraphNodeTypeEventRecord:
        return sim_work_record(parameters->eventRecord.event);
    case cudaGraphNodeTypeMemAlloc:
        return sim_work_allocation(&block->dptr, block->bytesize, block->poolProps.location.id);
    case cudaGraphNodeTypeMemFree:
        return sim_work_free(parameters->free.dptr);
    default:
        return unsupported("a graph's conditional and semaphore nodes");
    }
}
