/* The calls that add a node, and read or set its work in a graph or an executable graph. */
#include "driver/graphs/captures.h"
#include "driver/graphs/executables.h"

/* Every call that adds a node begins with these parameters. */
#define NEW_NODE                                                               \
    CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies, \
        size_t numDependencies
#define ADD(work) add(phGraphNode, hGraph, dependencies, numDependencies, work)

static CUresult link_in(NEW_NODE, sim_work *work, sim_nodes *found) {
    sim_graph *graph;
    sim_node *added;
    TRY(work->error);
    TRY(SIM_FIND(GRAPH, hGraph, &graph));
    NEED(phGraphNode);
    TRY(sim_nodes_find(found, graph, dependencies, numDependencies));
    TRY(sim_graph_add(graph, found, work, &added));
    return (*phGraphNode = sim_node_handle(added)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult add(NEW_NODE, sim_work work) {
    sim_nodes found = {0};
    CUresult status = link_in(phGraphNode, hGraph, dependencies, numDependencies, &work, &found);
    sim_nodes_clear(&found);
    sim_work_release(&work);
    return status;
}

/* Replaces a node's work in the executable graph or, if `executable` is null, in the node's own
 * graph. Memory nodes cannot change, and a kernel node keeps its attributes. */
static CUresult replace(const CUgraphExec *executable, CUgraphNode handle, sim_work *work) {
    sim_node *node;
    TRY(work->error);
    TRY(executable ? sim_executable_node(*executable, handle, &node)
                   : SIM_FIND(NODE, handle, &node));
    NEED(node->work.type == work->type && work->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
         work->type != CU_GRAPH_NODE_TYPE_MEM_FREE);
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        work->kernel.is_cooperative = node->work.kernel.is_cooperative;
        memcpy(work->kernel.cluster, node->work.kernel.cluster, sizeof work->kernel.cluster);
    }
    if (executable)
        return sim_executable_update_node(node, work);
    NEED(work->type != CU_GRAPH_NODE_TYPE_GRAPH || !sim_capture_uses(node->work.child));
    sim_node_exchange_work(node, work);
    return CUDA_SUCCESS;
}

static CUresult set(const CUgraphExec *executable, CUgraphNode handle, sim_work work) {
    CUresult status = replace(executable, handle, &work);
    sim_work_release(&work);
    return status;
}

/* Finds a node, and checks that it has that type and that the pointer `answer` is not null. */
static CUresult find(CUgraphNode handle, CUgraphNodeType type, const void *answer,
                     sim_node **node) {
    TRY(SIM_FIND(NODE, handle, node));
    NEED(answer && (*node)->work.type == type);
    return CUDA_SUCCESS;
}

/* Copies out the parameters of a node whose work is stored exactly as the program gave it. */
static CUresult get(CUgraphNode handle, CUgraphNodeType type, void *into, size_t bytes) {
    sim_node *node;
    TRY(find(handle, type, into, &node));
    memcpy(into, &node->work.copy, bytes);
    return CUDA_SUCCESS;
}

/* Returns an array of pointers to the launch's arguments. The program may write through them. */
static void **point_at_arguments(const sim_launch *launch) {
    const cuw_cubin_kernel *traits = &launch->function->kernel->traits;
    void **arguments = cuw_heap_alloc((traits->parameter_count + 1) * sizeof *arguments);
    for (size_t i = 0; arguments && i < traits->parameter_count; i++)
        arguments[i] = (char *)launch->parameters + traits->parameters[i].offset;
    return arguments;
}

PROVIDE(cuGraphKernelNodeGetParams_v2)(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    sim_node *node;
    TRY(find(hNode, CU_GRAPH_NODE_TYPE_KERNEL, nodeParams, &node));
    const sim_launch *launch = &node->work.kernel;
    if (!node->arguments && !(node->arguments = point_at_arguments(launch)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *nodeParams = (CUDA_KERNEL_NODE_PARAMS){sim_handle(launch->function),
                                            launch->grid[0],
                                            launch->grid[1],
                                            launch->grid[2],
                                            launch->block[0],
                                            launch->block[1],
                                            launch->block[2],
                                            launch->shared,
                                            node->arguments,
                                            .kern = sim_handle(launch->function->kernel)};
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphAddKernelNode_v2)(NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    return ADD(sim_work_kernel(nodeParams));
}

PROVIDE(cuGraphKernelNodeSetParams_v2)
(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    return set(NULL, hNode, sim_work_kernel(nodeParams));
}

PROVIDE(cuGraphExecKernelNodeSetParams_v2)
(CUgraphExec hGraphExec, CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    return set(&hGraphExec, hNode, sim_work_kernel(nodeParams));
}

PROVIDE(cuGraphKernelNodeSetAttribute)
(CUgraphNode hNode, CUkernelNodeAttrID attr, const CUkernelNodeAttrValue *value) {
    sim_node *node;
    TRY(find(hNode, CU_GRAPH_NODE_TYPE_KERNEL, value, &node));
    sim_launch_apply(&node->work.kernel, attr, value);
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphAddMemcpyNode)(NEW_NODE, const CUDA_MEMCPY3D *copyParams, CUcontext ctx) {
    return ADD(sim_work_copy(copyParams));
}

PROVIDE(cuGraphMemcpyNodeSetParams)(CUgraphNode hNode, const CUDA_MEMCPY3D *nodeParams) {
    return set(NULL, hNode, sim_work_copy(nodeParams));
}

PROVIDE(cuGraphExecMemcpyNodeSetParams)
(CUgraphExec hGraphExec, CUgraphNode hNode, const CUDA_MEMCPY3D *copyParams, CUcontext ctx) {
    return set(&hGraphExec, hNode, sim_work_copy(copyParams));
}

PROVIDE(cuGraphMemcpyNodeGetParams)(CUgraphNode hNode, CUDA_MEMCPY3D *nodeParams) {
    return get(hNode, CU_GRAPH_NODE_TYPE_MEMCPY, nodeParams, sizeof *nodeParams);
}

PROVIDE(cuGraphAddMemsetNode)
(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx) {
    return ADD(sim_work_fill(memsetParams));
}

PROVIDE(cuGraphMemsetNodeSetParams)(CUgraphNode hNode, const CUDA_MEMSET_NODE_PARAMS *nodeParams) {
    return set(NULL, hNode, sim_work_fill(nodeParams));
}

PROVIDE(cuGraphExecMemsetNodeSetParams)
(CUgraphExec hGraphExec, CUgraphNode hNode, const CUDA_MEMSET_NODE_PARAMS *memsetParams,
 CUcontext ctx) {
    return set(&hGraphExec, hNode, sim_work_fill(memsetParams));
}

PROVIDE(cuGraphMemsetNodeGetParams)(CUgraphNode hNode, CUDA_MEMSET_NODE_PARAMS *nodeParams) {
    return get(hNode, CU_GRAPH_NODE_TYPE_MEMSET, nodeParams, sizeof *nodeParams);
}

PROVIDE(cuGraphAddHostNode)(NEW_NODE, const CUDA_HOST_NODE_PARAMS *nodeParams) {
    return ADD(sim_work_host(nodeParams));
}

PROVIDE(cuGraphHostNodeSetParams)(CUgraphNode hNode, const CUDA_HOST_NODE_PARAMS *nodeParams) {
    return set(NULL, hNode, sim_work_host(nodeParams));
}

PROVIDE(cuGraphExecHostNodeSetParams)
(CUgraphExec hGraphExec, CUgraphNode hNode, const CUDA_HOST_NODE_PARAMS *nodeParams) {
    return set(&hGraphExec, hNode, sim_work_host(nodeParams));
}

PROVIDE(cuGraphHostNodeGetParams)(CUgraphNode hNode, CUDA_HOST_NODE_PARAMS *nodeParams) {
    return get(hNode, CU_GRAPH_NODE_TYPE_HOST, nodeParams, sizeof *nodeParams);
}

PROVIDE(cuGraphAddChildGraphNode)(NEW_NODE, CUgraph childGraph) {
    return ADD(sim_work_child(childGraph));
}

PROVIDE(cuGraphExecChildGraphNodeSetParams)
(CUgraphExec hGraphExec, CUgraphNode hNode, CUgraph childGraph) {
    return set(&hGraphExec, hNode, sim_work_child(childGraph));
}

PROVIDE(cuGraphChildGraphNodeGetGraph)(CUgraphNode hNode, CUgraph *phGraph) {
    sim_node *node;
    TRY(find(hNode, CU_GRAPH_NODE_TYPE_GRAPH, phGraph, &node));
    return (*phGraph = sim_graph_handle(node->work.child)) ? CUDA_SUCCESS
                                                           : CUDA_ERROR_OUT_OF_MEMORY;
}

PROVIDE(cuGraphAddEventRecordNode)(NEW_NODE, CUevent event) {
    return ADD(sim_work_event(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
}

PROVIDE(cuGraphEventRecordNodeSetEvent)(CUgraphNode hNode, CUevent event) {
    return set(NULL, hNode, sim_work_event(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
}

PROVIDE(cuGraphExecEventRecordNodeSetEvent)
(CUgraphExec hGraphExec, CUgraphNode hNode, CUevent event) {
    return set(&hGraphExec, hNode, sim_work_event(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
}

PROVIDE(cuGraphEventRecordNodeGetEvent)(CUgraphNode hNode, CUevent *event_out) {
    return get(hNode, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event_out, sizeof(CUevent));
}

PROVIDE(cuGraphAddEventWaitNode)(NEW_NODE, CUevent event) {
    return ADD(sim_work_event(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
}

PROVIDE(cuGraphEventWaitNodeSetEvent)(CUgraphNode hNode, CUevent event) {
    return set(NULL, hNode, sim_work_event(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
}

PROVIDE(cuGraphExecEventWaitNodeSetEvent)
(CUgraphExec hGraphExec, CUgraphNode hNode, CUevent event) {
    return set(&hGraphExec, hNode, sim_work_event(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
}

PROVIDE(cuGraphEventWaitNodeGetEvent)(CUgraphNode hNode, CUevent *event_out) {
    return get(hNode, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event_out, sizeof(CUevent));
}

PROVIDE(cuGraphAddEmptyNode)(NEW_NODE) {
    return ADD((sim_work){CU_GRAPH_NODE_TYPE_EMPTY});
}

PROVIDE(cuGraphAddMemAllocNode)(NEW_NODE, CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams) {
    NEED(nodeParams);
    return ADD(sim_work_allocation_node(nodeParams));
}

PROVIDE(cuGraphMemAllocNodeGetParams)(CUgraphNode hNode, CUDA_MEM_ALLOC_NODE_PARAMS *params_out) {
    sim_node *node;
    TRY(find(hNode, CU_GRAPH_NODE_TYPE_MEM_ALLOC, params_out, &node));
    const sim_graph_block *block = node->work.block;
    *params_out = (CUDA_MEM_ALLOC_NODE_PARAMS){
        .poolProps = {CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, block->device}},
        .bytesize = block->bytes,
        .dptr = block->address};
    return CUDA_SUCCESS;
}

PROVIDE(cuGraphAddMemFreeNode)(NEW_NODE, CUdeviceptr dptr) {
    return ADD(sim_work_free(dptr));
}

PROVIDE(cuGraphMemFreeNodeGetParams)(CUgraphNode hNode, CUdeviceptr *dptr_out) {
    sim_node *node;
    TRY(find(hNode, CU_GRAPH_NODE_TYPE_MEM_FREE, dptr_out, &node));
    *dptr_out = node->work.block->address;
    return CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuGraphAddNode, NEW_NODE, CUgraphNodeParams *nodeParams) {
    return ADD(sim_work_of_any_type(nodeParams));
}

PROVIDE(cuGraphAddNode_v2)
(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
 const CUgraphEdgeData *dependencyData, size_t numDependencies, CUgraphNodeParams *nodeParams) {
    return ADD(sim_work_of_any_type(nodeParams));
}

PROVIDE(cuGraphNodeSetParams)(CUgraphNode hNode, CUgraphNodeParams *nodeParams) {
    return set(NULL, hNode, sim_work_of_any_type(nodeParams));
}

PROVIDE(cuGraphExecNodeSetParams)
(CUgraphExec hGraphExec, CUgraphNode hNode, CUgraphNodeParams *nodeParams) {
    return set(&hGraphExec, hNode, sim_work_of_any_type(nodeParams));
}
