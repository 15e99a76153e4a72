/* Validates the parameters of each type of graph node, and builds the node's work from them. */
#include "driver/graphs/work.h"
#include "device/sim/memory/transfer.h"
#include "driver/memory/memory.h"

static sim_work unless_failed(CUresult status, sim_work work) {
    return status ? sim_work_failed(status) : work;
}

static sim_work invalid(void) {
    return sim_work_failed(CUDA_ERROR_INVALID_VALUE);
}

static CUresult pack(sim_launch *launch, const CUDA_KERNEL_NODE_PARAMS_v2 *given) {
    cuw_sim_context *context;
    NEED(given && (given->func || given->kern));
    *launch = (sim_launch){.grid = {given->gridDimX, given->gridDimY, given->gridDimZ},
                           {given->blockDimX, given->blockDimY, given->blockDimZ},
                           .shared = given->sharedMemBytes};
    if (!given->func && given->ctx) {
        TRY(SIM_FIND(CONTEXT, given->ctx, &context));
        sim_use_context_for_call(context);
    }
    TRY(sim_function_find(given->func ? given->func : (CUfunction)given->kern, &launch->function));
    return sim_launch_pack(launch, given->kernelParams, given->extra);
}

sim_work sim_work_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *launch) {
    sim_work work = {CU_GRAPH_NODE_TYPE_KERNEL};
    CUresult status = pack(&work.kernel, launch);
    return unless_failed(status, work);
}

sim_work sim_work_copy(const CUDA_MEMCPY3D *copy) {
    cuw_transfer transfer = {0};
    CUresult status = sim_copy_describe(copy, &transfer);
    if (status)
        return sim_work_failed(status);
    return cuw_sim_transfer_is_valid(&transfer)
               ? (sim_work){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy}
               : invalid();
}

sim_work sim_work_fill(const CUDA_MEMSET_NODE_PARAMS *fill) {
    cuw_transfer transfer = {0};
    return !sim_fill_describe(fill, &transfer) && cuw_sim_transfer_is_valid(&transfer)
               ? (sim_work){CU_GRAPH_NODE_TYPE_MEMSET, .fill = *fill}
               : invalid();
}

sim_work sim_work_host(const CUDA_HOST_NODE_PARAMS *host) {
    return host && host->fn ? (sim_work){CU_GRAPH_NODE_TYPE_HOST, .host = *host} : invalid();
}

sim_work sim_work_child(CUgraph graph) {
    const sim_graph *original;
    sim_work work = {CU_GRAPH_NODE_TYPE_GRAPH};
    CUresult status = SIM_FIND(GRAPH, graph, &original);
    if (!status)
        status = original->has_memory_nodes ? CUDA_ERROR_NOT_SUPPORTED
                                            : sim_graph_copy(&work.child, original);
    return unless_failed(status, work);
}

sim_work sim_work_event(CUgraphNodeType type, CUevent event) {
    const sim_event *found;
    return SIM_FIND(EVENT, event, &found) ? invalid() : (sim_work){type, .event = event};
}

sim_work sim_work_allocation(CUdeviceptr *address, size_t bytes, int device, uint32_t users) {
    sim_work work = {CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    CUresult status = sim_graph_block_create(&work.block, bytes, device, users);
    if (!status)
        *address = work.block->address;
    return unless_failed(status, work);
}

sim_work sim_work_allocation_node(CUDA_MEM_ALLOC_NODE_PARAMS *node) {
    uint32_t users = 0;
    CUresult status = sim_access_apply(&users, node->accessDescs, node->accessDescCount);
    return status ? sim_work_failed(status)
                  : sim_work_allocation(&node->dptr, node->bytesize, node->poolProps.location.id,
                                        users);
}

sim_work sim_work_free(CUdeviceptr address) {
    sim_graph_block *block = sim_graph_block_find(address);
    if (!block)
        return invalid();
    block->references++;
    return (sim_work){CU_GRAPH_NODE_TYPE_MEM_FREE, .block = block};
}

static sim_work child_of(const CUDA_CHILD_GRAPH_NODE_PARAMS *child) {
#if CUDA_VERSION >= 12090
    if (child->ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE)
        return sim_work_failed(sim_unsupported("a child graph that is moved into its parent"));
#endif
    return sim_work_child(child->graph);
}

/* For each type, the generic parameters begin with the same members as the struct of that type's
 * own calls. */
sim_work sim_work_of_any_type(CUgraphNodeParams *parameters) {
    if (!parameters)
        return invalid();
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 *block = &parameters->alloc;
    union {
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
    } own;
    memcpy(&own, parameters->reserved1, sizeof own);
    switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return sim_work_kernel(&own.kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return sim_work_copy(&parameters->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return sim_work_fill(&own.fill);
    case CU_GRAPH_NODE_TYPE_HOST:
        return sim_work_host(&own.host);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return child_of(&parameters->graph);
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return (sim_work){CU_GRAPH_NODE_TYPE_EMPTY};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return sim_work_event(parameters->type, parameters->eventWait.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return sim_work_allocation_node((CUDA_MEM_ALLOC_NODE_PARAMS *)block);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return sim_work_free(parameters->free.dptr);
    default:
        return sim_work_failed(sim_unsupported("a graph's conditional and semaphore nodes"));
    }
}
