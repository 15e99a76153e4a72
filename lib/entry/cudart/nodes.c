/* The graph nodes whose parameters must be converted for the driver: kernels, copies and fills. */
#include "entry/cudart/cudart.h"

typedef struct cudaMemcpy3DParms copy_parameters;

/* Every call that adds a node begins with these parameters. */
#define NEW_NODE                                                                          \
    cudaGraphNode_t *pGraphNode, cudaGraph_t graph, const cudaGraphNode_t *pDependencies, \
        size_t numDependencies
#define NEW_NODE_ARGUMENTS pGraphNode, graph, pDependencies, numDependencies

static CUcontext current_context(void) {
    CUcontext current = NULL;
    cuCtxGetCurrent(&current);
    return current;
}

static cudaError_t describe_kernel(const struct cudaKernelNodeParams *given,
                                   CUDA_KERNEL_NODE_PARAMS *node) {
    CUkernel unused;
    NEED(given);
    dim3 grid = given->gridDim, block = given->blockDim;
    *node = (CUDA_KERNEL_NODE_PARAMS){NULL,
                                      grid.x,
                                      grid.y,
                                      grid.z,
                                      block.x,
                                      block.y,
                                      block.z,
                                      given->sharedMemBytes,
                                      given->kernelParams,
                                      given->extra};
    return rt_find_kernel(given->func, &unused, &node->func);
}

PROVIDE(cudaGraphAddKernelNode)(NEW_NODE, const struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS launch;
    TRY(describe_kernel(pNodeParams, &launch));
    return STATUS(cuGraphAddKernelNode_v2(NEW_NODE_ARGUMENTS, &launch));
}

PROVIDE(cudaGraphKernelNodeSetParams)
(cudaGraphNode_t node, const struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS launch;
    TRY(describe_kernel(pNodeParams, &launch));
    return STATUS(cuGraphKernelNodeSetParams_v2(node, &launch));
}

PROVIDE(cudaGraphExecKernelNodeSetParams)
(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, const struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS launch;
    TRY(describe_kernel(pNodeParams, &launch));
    return STATUS(cuGraphExecKernelNodeSetParams_v2(hGraphExec, node, &launch));
}

PROVIDE(cudaGraphKernelNodeGetParams)
(cudaGraphNode_t node, struct cudaKernelNodeParams *pNodeParams) {
    CUDA_KERNEL_NODE_PARAMS launch;
    NEED(pNodeParams);
    TRY(cuGraphKernelNodeGetParams_v2(node, &launch));
    *pNodeParams =
        (struct cudaKernelNodeParams){rt_host_function_of(launch.kern),
                                      {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
                                      {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
                                      launch.sharedMemBytes,
                                      launch.kernelParams};
    return cudaSuccess;
}

PROVIDE(cudaGraphAddMemcpyNode)(NEW_NODE, const copy_parameters *pCopyParams) {
    CUDA_MEMCPY3D copy;
    TRY(rt_describe_copy(pCopyParams, &copy));
    return STATUS(cuGraphAddMemcpyNode(NEW_NODE_ARGUMENTS, &copy, current_context()));
}

PROVIDE(cudaGraphMemcpyNodeSetParams)(cudaGraphNode_t node, const copy_parameters *pNodeParams) {
    CUDA_MEMCPY3D copy;
    TRY(rt_describe_copy(pNodeParams, &copy));
    return STATUS(cuGraphMemcpyNodeSetParams(node, &copy));
}

PROVIDE(cudaGraphExecMemcpyNodeSetParams)
(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, const copy_parameters *pNodeParams) {
    CUDA_MEMCPY3D copy;
    TRY(rt_describe_copy(pNodeParams, &copy));
    return STATUS(cuGraphExecMemcpyNodeSetParams(hGraphExec, node, &copy, current_context()));
}

#define FIELDS_OF_END(copy, side, element_bytes)                                               \
    .side##Array = (cudaArray_t)(copy).side##Array,                                            \
    .side##Pos = {(copy).side##XInBytes / ((copy).side##Array ? (element_bytes) : 1),          \
                  (copy).side##Y, (copy).side##Z},                                             \
    .side##Ptr = {(copy).side##MemoryType == CU_MEMORYTYPE_HOST ? (void *)(copy).side##Host    \
                                                                : (void *)(copy).side##Device, \
                  (copy).side##Pitch, (copy).WidthInBytes, (copy).side##Height}

PROVIDE(cudaGraphMemcpyNodeGetParams)(cudaGraphNode_t node, copy_parameters *pNodeParams) {
    CUDA_MEMCPY3D copy;
    size_t element_bytes = 1;
    NEED(pNodeParams);
    TRY(cuGraphMemcpyNodeGetParams(node, &copy));
    if (copy.srcArray || copy.dstArray)
        TRY(rt_array_element_bytes(copy.srcArray ? copy.srcArray : copy.dstArray, &element_bytes));
    bool is_inferred =
        copy.srcMemoryType == CU_MEMORYTYPE_UNIFIED || copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED;
    int sides =
        (copy.dstMemoryType != CU_MEMORYTYPE_HOST) + 2 * (copy.srcMemoryType != CU_MEMORYTYPE_HOST);
    *pNodeParams = (copy_parameters){
        FIELDS_OF_END(copy, src, element_bytes), FIELDS_OF_END(copy, dst, element_bytes),
        .extent = {copy.WidthInBytes / element_bytes, copy.Height, copy.Depth},
        .kind = is_inferred ? cudaMemcpyDefault : (enum cudaMemcpyKind)sides};
    return cudaSuccess;
}

PROVIDE(cudaGraphAddMemcpyNode1D)
(NEW_NODE, void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    copy_parameters row = rt_row(dst, src, count, kind);
    return rt_cudaGraphAddMemcpyNode(NEW_NODE_ARGUMENTS, &row);
}

PROVIDE(cudaGraphMemcpyNodeSetParams1D)
(cudaGraphNode_t node, void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    copy_parameters row = rt_row(dst, src, count, kind);
    return rt_cudaGraphMemcpyNodeSetParams(node, &row);
}

PROVIDE(cudaGraphExecMemcpyNodeSetParams1D)
(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, void *dst, const void *src, size_t count,
 enum cudaMemcpyKind kind) {
    copy_parameters row = rt_row(dst, src, count, kind);
    return rt_cudaGraphExecMemcpyNodeSetParams(hGraphExec, node, &row);
}

PROVIDE(cudaGraphAddMemcpyNodeToSymbol)
(NEW_NODE, const void *symbol, const void *src, size_t count, size_t offset,
 enum cudaMemcpyKind kind) {
    copy_parameters row;
    TRY(rt_row_to_symbol(&row, symbol, src, count, offset, kind));
    return rt_cudaGraphAddMemcpyNode(NEW_NODE_ARGUMENTS, &row);
}

PROVIDE(cudaGraphMemcpyNodeSetParamsToSymbol)
(cudaGraphNode_t node, const void *symbol, const void *src, size_t count, size_t offset,
 enum cudaMemcpyKind kind) {
    copy_parameters row;
    TRY(rt_row_to_symbol(&row, symbol, src, count, offset, kind));
    return rt_cudaGraphMemcpyNodeSetParams(node, &row);
}

PROVIDE(cudaGraphExecMemcpyNodeSetParamsToSymbol)
(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, const void *symbol, const void *src,
 size_t count, size_t offset, enum cudaMemcpyKind kind) {
    copy_parameters row;
    TRY(rt_row_to_symbol(&row, symbol, src, count, offset, kind));
    return rt_cudaGraphExecMemcpyNodeSetParams(hGraphExec, node, &row);
}

PROVIDE(cudaGraphAddMemcpyNodeFromSymbol)
(NEW_NODE, void *dst, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind) {
    copy_parameters row;
    TRY(rt_row_from_symbol(&row, dst, symbol, count, offset, kind));
    return rt_cudaGraphAddMemcpyNode(NEW_NODE_ARGUMENTS, &row);
}

PROVIDE(cudaGraphMemcpyNodeSetParamsFromSymbol)
(cudaGraphNode_t node, void *dst, const void *symbol, size_t count, size_t offset,
 enum cudaMemcpyKind kind) {
    copy_parameters row;
    TRY(rt_row_from_symbol(&row, dst, symbol, count, offset, kind));
    return rt_cudaGraphMemcpyNodeSetParams(node, &row);
}

PROVIDE(cudaGraphExecMemcpyNodeSetParamsFromSymbol)
(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, void *dst, const void *symbol, size_t count,
 size_t offset, enum cudaMemcpyKind kind) {
    copy_parameters row;
    TRY(rt_row_from_symbol(&row, dst, symbol, count, offset, kind));
    return rt_cudaGraphExecMemcpyNodeSetParams(hGraphExec, node, &row);
}

PROVIDE(cudaGraphAddMemsetNode)(NEW_NODE, const struct cudaMemsetParams *pMemsetParams) {
    return STATUS(cuGraphAddMemsetNode(
        NEW_NODE_ARGUMENTS, (const CUDA_MEMSET_NODE_PARAMS *)pMemsetParams, current_context()));
}

PROVIDE(cudaGraphExecMemsetNodeSetParams)
(cudaGraphExec_t hGraphExec, cudaGraphNode_t node, const struct cudaMemsetParams *pNodeParams) {
    return STATUS(cuGraphExecMemsetNodeSetParams(
        hGraphExec, node, (const CUDA_MEMSET_NODE_PARAMS *)pNodeParams, current_context()));
}

/* Converts a node's parameters. Except for kernels and copies, they already have the driver's
 * layout. */
static cudaError_t describe_any(const struct cudaGraphNodeParams *given, CUgraphNodeParams *node) {
    _Static_assert(sizeof *given == sizeof *node, "both are padded to the same size");
    CUkernel unused;
    NEED(given);
    memcpy(node, given, sizeof *node);
    if (given->type == cudaGraphNodeTypeKernel)
        return rt_find_kernel(given->kernel.func, &unused, &node->kernel.func);
    if (given->type != cudaGraphNodeTypeMemcpy)
        return cudaSuccess;
    node->memcpy.copyCtx = current_context();
    return rt_describe_copy(&given->memcpy.copyParams, &node->memcpy.copyParams);
}

static cudaError_t add_any(NEW_NODE, const cudaGraphEdgeData *edges,
                           struct cudaGraphNodeParams *given) {
    CUgraphNodeParams node;
    TRY(describe_any(given, &node));
    TRY(cuGraphAddNode_v2(pGraphNode, graph, pDependencies, (const CUgraphEdgeData *)edges,
                          numDependencies, &node));
    if (given->type == cudaGraphNodeTypeMemAlloc)
        given->alloc.dptr = (void *)node.alloc.dptr;
    return cudaSuccess;
}

PROVIDE(NEWER_FORM(cudaGraphAddNode))
(cudaGraphNode_t *pGraphNode, cudaGraph_t graph, const cudaGraphNode_t *pDependencies,
 const cudaGraphEdgeData *dependencyData, size_t numDependencies,
 struct cudaGraphNodeParams *nodeParams) {
    return add_any(NEW_NODE_ARGUMENTS, dependencyData, nodeParams);
}

#if CUDART_VERSION < 13000
PROVIDE(cudaGraphAddNode)(NEW_NODE, struct cudaGraphNodeParams *nodeParams) {
    return add_any(NEW_NODE_ARGUMENTS, NULL, nodeParams);
}
#endif

PROVIDE(cudaGraphNodeSetParams)(cudaGraphNode_t node, struct cudaGraphNodeParams *nodeParams) {
    CUgraphNodeParams converted;
    TRY(describe_any(nodeParams, &converted));
    return STATUS(cuGraphNodeSetParams(node, &converted));
}

PROVIDE(cudaGraphExecNodeSetParams)
(cudaGraphExec_t graphExec, cudaGraphNode_t node, struct cudaGraphNodeParams *nodeParams) {
    CUgraphNodeParams converted;
    TRY(describe_any(nodeParams, &converted));
    return STATUS(cuGraphExecNodeSetParams(graphExec, node, &converted));
}
