/* Launches an executable graph.
 *
 * A launch makes one ordinary driver call for each node, and the hooks see those calls as they see
 * the program's own. The nodes are divided into chains, each with its own stream. A node continues
 * the chain of a dependency that is still the last node of its chain, or else starts a new chain.
 * An edge between two chains becomes an event. So branches are as unordered as they are on a GPU.
 * The first chain uses the launch's own stream, which waits for all the other chains at the end. */
#include "base/process.h"
#include "driver/graphs/captures.h"
#include "driver/graphs/executables.h"
#include <dlfcn.h>

/* NOLINTBEGIN(misc-no-recursion): graphs nest */

/* Calls a driver function through its public symbol, so that the hooks see the call. The caller
 * must not hold CUW_LOCK_DRIVER. */
#define PUBLIC(name, ...)                                              \
    (__extension__({                                                   \
        static __typeof__(name) *_Atomic function;                     \
        if (!function)                                                 \
            function = (__typeof__(name) *)dlsym(RTLD_DEFAULT, #name); \
        function(__VA_ARGS__);                                         \
    }))

static void leave_driver(void) {
    sim_unlock();
    cuw_inside--;
}

static void return_to_driver(void) {
    cuw_inside++;
    sim_lock();
}

static CUresult launch_kernel(const sim_launch *launch, CUstream stream) {
    size_t bytes = launch->function->kernel->traits.parameter_bytes;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch->parameters,
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    CUlaunchAttribute attributes[] = {
        {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = launch->is_cooperative},
        {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
         .value.clusterDim = {launch->cluster[0], launch->cluster[1], launch->cluster[2]}}};
    CUlaunchConfig config = {launch->grid[0],      launch->grid[1],  launch->grid[2],
                             launch->block[0],     launch->block[1], launch->block[2],
                             launch->shared,       stream,           attributes,
                             CUW_COUNT(attributes)};
    return PUBLIC(cuLaunchKernelEx, &config, launch->handle, NULL, extra);
}

/* The copy's direction was checked when the node was created, so its pointers are passed as
 * unified. */
static CUresult copy(CUDA_MEMCPY3D ends, CUstream stream) {
    if (ends.srcMemoryType == CU_MEMORYTYPE_HOST)
        ends.srcDevice = (CUdeviceptr)ends.srcHost;
    if (ends.dstMemoryType == CU_MEMORYTYPE_HOST)
        ends.dstDevice = (CUdeviceptr)ends.dstHost;
    if (ends.srcMemoryType != CU_MEMORYTYPE_ARRAY)
        ends.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
    if (ends.dstMemoryType != CU_MEMORYTYPE_ARRAY)
        ends.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    return PUBLIC(cuMemcpy3DAsync_v2, &ends, stream);
}

static CUresult fill(const CUDA_MEMSET_NODE_PARAMS *rows, CUstream stream) {
    size_t pitch = rows->height > 1 ? rows->pitch : rows->width * rows->elementSize;
    if (rows->elementSize == 1)
        return PUBLIC(cuMemsetD2D8Async, rows->dst, pitch, (uint8_t)rows->value, rows->width,
                      rows->height, stream);
    if (rows->elementSize == 2)
        return PUBLIC(cuMemsetD2D16Async, rows->dst, pitch, (uint16_t)rows->value, rows->width,
                      rows->height, stream);
    return PUBLIC(cuMemsetD2D32Async, rows->dst, pitch, rows->value, rows->width, rows->height,
                  stream);
}

static CUresult free_block(sim_graph_block *block, CUstream stream) {
    return_to_driver();
    CUresult status = sim_graph_block_free(block, stream);
    leave_driver();
    if (!status && !cuw_inside)
        cuw_sim_active_listener->graph_freed(block->address);
    return status;
}

/* The block can still be allocated only if the graph was instantiated with AUTO_FREE_ON_LAUNCH. */
static CUresult allocate_block(sim_graph_block *block, CUstream stream) {
    if (block->is_allocated)
        TRY(free_block(block, stream));
    return_to_driver();
    CUresult status = sim_graph_block_allocate(block, stream);
    leave_driver();
    if (!status && !cuw_inside)
        cuw_sim_active_listener->graph_allocated(stream, block->address, block->bytes,
                                                 block->device);
    return status;
}

static CUresult run_graph(const sim_graph *graph, CUstream stream);

static CUresult run_work(const sim_work *work, CUstream stream) {
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return launch_kernel(&work->kernel, stream);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return copy(work->copy, stream);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return fill(&work->fill, stream);
    case CU_GRAPH_NODE_TYPE_HOST:
        return PUBLIC(cuLaunchHostFunc, stream, work->host.fn, work->host.userData);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return run_graph(work->child, stream);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return PUBLIC(cuStreamWaitEvent, stream, work->event, 0);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return PUBLIC(cuEventRecord, work->event, stream);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return allocate_block(work->block, stream);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return free_block(work->block, stream);
    default:
        return CUDA_SUCCESS;
    }
}

/* The state of a node during one launch. One extra step stands for the launch's start and end. */
typedef struct {
    CUstream stream;
    cuw_sim_context *context;
    CUevent done; /* It is recorded after the node, so that other streams can wait for the node. */
    bool is_continued, owns_stream;
} step;

static CUresult record(step *own) {
    cuw_sim_current = own->context;
    TRY(PUBLIC(cuEventCreate, &own->done, CU_EVENT_DISABLE_TIMING));
    return PUBLIC(cuEventRecord, own->done, own->stream);
}

/* A kernel node or an event record node runs in the context of its kernel or event. Any other node
 * runs in the launch's context. */
static cuw_sim_context *context_of(const sim_work *work, cuw_sim_context *otherwise) {
    const sim_event *event = work->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD
                                 ? cuw_sim_handles_find(CUW_SIM_EVENT, (uintptr_t)work->event)
                                 : NULL;
    return work->type == CU_GRAPH_NODE_TYPE_KERNEL ? work->kernel.function->object.context
           : event                                 ? event->object.context
                                                   : otherwise;
}

/* A node without dependencies follows the launch's start. */
static step *predecessor(const sim_node *node, size_t index, step *steps, step *start) {
    if (!node->dependencies.count)
        return index ? NULL : start;
    return index < node->dependencies.count ? &steps[node->dependencies.at[index]->rank] : NULL;
}

static CUresult join_chain(const sim_node *node, step *steps, step *start) {
    step *own = &steps[node->rank], *before;
    cuw_sim_current = own->context = context_of(&node->work, start->context);
    for (size_t i = 0; !own->stream && (before = predecessor(node, i, steps, start)); i++)
        if (!before->is_continued && before->context == own->context) {
            before->is_continued = true;
            own->stream = before->stream;
        }
    if (!own->stream) {
        cuw_queues_create_branches = true;
        CUresult status = PUBLIC(cuStreamCreate, &own->stream, CU_STREAM_NON_BLOCKING);
        cuw_queues_create_branches = false;
        TRY(status);
        own->owns_stream = true;
    }
    for (size_t i = 0; (before = predecessor(node, i, steps, start)); i++)
        if (before->stream != own->stream)
            TRY(PUBLIC(cuStreamWaitEvent, own->stream, before->done, 0));
    return CUDA_SUCCESS;
}

static bool is_one_chain(const sim_graph *graph) {
    for (const sim_node *node = graph->first_to_run; node; node = node->next_to_run)
        if (context_of(&node->work, cuw_sim_current) != cuw_sim_current ||
            (node->next_to_run && !sim_nodes_has(&node->next_to_run->dependencies, node)))
            return false;
    return true;
}

/* A finding shows where the node was created if it is a kernel node, or if the graph has
 * branches. */
static CUresult run_node(const sim_node *node, CUstream stream, bool has_branches) {
    cuw_sim_node_made_at =
        has_branches || node->work.type == CU_GRAPH_NODE_TYPE_KERNEL ? node->work.made_at : NULL;
    cuw_sim_runs_node = true;
    CUresult status = node->is_disabled ? CUDA_SUCCESS : run_work(&node->work, stream);
    cuw_sim_runs_node = false;
    cuw_sim_node_made_at = NULL;
    return status;
}

static void keep_first(CUresult *first, CUresult next) {
    *first = *first ? *first : next;
}

static CUresult run_branches(const sim_graph *graph, step *steps, step *start) {
    CUresult first = CUDA_SUCCESS;
    TRY(record(start));
    for (const sim_node *node = graph->first_to_run; node; node = node->next_to_run) {
        step *own = &steps[node->rank];
        TRY(join_chain(node, steps, start));
        keep_first(&first, run_node(node, own->stream, true));
        TRY(record(own));
    }
    cuw_sim_current = start->context;
    for (const step *at = steps; at < start; at++)
        if (!at->is_continued && at->stream != start->stream)
            TRY(PUBLIC(cuStreamWaitEvent, start->stream, at->done, 0));
    return first;
}

/* The launch continues after a node fails, so that one finding does not cause others. */
static CUresult run_graph(const sim_graph *graph, CUstream stream) {
    CUresult status = CUDA_SUCCESS;
    if (is_one_chain(graph)) {
        for (const sim_node *node = graph->first_to_run; node; node = node->next_to_run)
            keep_first(&status, run_node(node, stream, false));
        return status;
    }
    size_t count = HASH_COUNT(graph->nodes);
    step *steps = cuw_heap_alloc((count + 1) * sizeof *steps);
    if (!steps)
        return CUDA_ERROR_OUT_OF_MEMORY;
    steps[count] = (step){stream, cuw_sim_current};
    status = run_branches(graph, steps, &steps[count]);
    cuw_sim_current = steps[count].context;
    for (const step *at = steps; at <= steps + count; at++) {
        if (at->done)
            PUBLIC(cuEventDestroy_v2, at->done);
        if (at->owns_stream)
            PUBLIC(cuStreamDestroy_v2, at->stream);
    }
    cuw_heap_free(steps);
    return status;
}

static bool has_unfreed_block(const sim_graph *graph) {
    if (graph->has_memory_nodes)
        SIM_EACH_NODE (node, graph)
            if (node->work.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && node->work.block->is_allocated)
                return true;
    return false;
}

/* Makes sure that the executable has an event in the current context, and sets *old to the previous
 * launch's event or to null. The event is created without the hooks, so that it is not mistaken for
 * one of the program's. */
static CUresult renew_event(sim_executable *executable, CUevent *old) {
    const sim_event *event = cuw_sim_handles_find(CUW_SIM_EVENT, (uintptr_t)executable->ended);
    *old = event ? executable->ended : NULL;
    return event && event->object.context == cuw_sim_current
               ? CUDA_SUCCESS
               : sim_cuEventCreate(&executable->ended, CU_EVENT_DISABLE_TIMING);
}

PROVIDE(cuGraphLaunch)(CUgraphExec hGraphExec, CUstream hStream) {
    sim_executable *executable;
    CUevent earlier;
    TRY(SIM_FIND(EXECUTABLE, hGraphExec, &executable));
    TRY(sim_enter_stream(&hStream));
    TRY(sim_capture_check_stream(hStream));
    NEED(executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH ||
         !has_unfreed_block(executable->graph));
    TRY(renew_event(executable, &earlier));
    leave_driver();
    CUresult status = earlier ? PUBLIC(cuStreamWaitEvent, hStream, earlier, 0) : CUDA_SUCCESS;
    if (earlier && earlier != executable->ended)
        PUBLIC(cuEventDestroy_v2, earlier);
    status = status ? status : run_graph(executable->graph, hStream);
    keep_first(&status, PUBLIC(cuEventRecord, executable->ended, hStream));
    return_to_driver();
    return status;
}

PROVIDE(cuGraphExecDestroy)(CUgraphExec hGraphExec) {
    sim_executable *executable;
    TRY(SIM_FIND(EXECUTABLE, hGraphExec, &executable));
    CUevent ended = executable->ended;
    sim_graph_destroy(executable->graph);
    sim_object_destroy(executable);
    leave_driver();
    if (cuw_sim_handles_find(CUW_SIM_EVENT, (uintptr_t)ended))
        PUBLIC(cuEventDestroy_v2, ended);
    return_to_driver();
    return CUDA_SUCCESS;
}

/* NOLINTEND(misc-no-recursion) */
