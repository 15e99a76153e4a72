/* Hooks of kernel launches, and of the kernels in graphs. */
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "entry/preload/driver/code/kernels.h"
#include "entry/preload/driver/transfers.h"
#include "sync/streams.h"
#include <string.h>

_Thread_local bool hook_launches_are_described;

/* The last two parameters of a launch function. */
typedef struct HOOK_LAYOUT {
    void **kernelParams, **extra;
} launch_values;

static void launch(hooked *hook, CUfunction handle, cuw_stream stream,
                   const cuw_launch_shape *shape, launch_values *values) {
    hook_arguments arguments;
    if (hook_launches_are_described) {
        hook_forward_with_retry(hook);
        return;
    }
    if (hook_arguments_open(&arguments, handle, stream, values->kernelParams, values->extra)) {
        values->kernelParams = arguments.values;
        values->extra = arguments.extra;
        arguments.launch.shape = *shape;
        cuw_check_launch(&hook->call, &arguments.launch, HOOK_REAL(hook));
    } else {
        cuw_call_outcome(&hook->call, CUW_RESULT_INVALID_VALUE);
    }
    hook_arguments_close(&arguments);
}

typedef struct HOOK_LAYOUT {
    CUfunction f;
    HOOK_NARROW unsigned gridDimX, gridDimY, gridDimZ;
    HOOK_NARROW unsigned blockDimX, blockDimY, blockDimZ;
    HOOK_NARROW unsigned sharedMemBytes;
    CUstream hStream;
    launch_values values;
} launch_arguments;

static void launch_from_arguments(hooked *hook, bool is_cooperative) {
    launch_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_launch_shape shape = {{arguments->gridDimX, arguments->gridDimY, arguments->gridDimZ},
                              {arguments->blockDimX, arguments->blockDimY, arguments->blockDimZ},
                              .dynamic_bytes = arguments->sharedMemBytes,
                              is_cooperative};
    launch(hook, arguments->f, hook->stream, &shape, &arguments->values);
}

void hook_launch(hooked *hook) {
    launch_from_arguments(hook, false);
}

/* cuLaunchCooperativeKernel has no parameter `extra`, so that word is undefined until it is set
 * here. */
void hook_launch_cooperative(hooked *hook) {
    launch_arguments *arguments = HOOK_ARGUMENTS(hook);
    arguments->values.extra = NULL;
    launch_from_arguments(hook, true);
}

/* Records the events that a launch's attributes name. Both kinds of attribute have the event as
 * their first member. Such an event may complete while the kernel still runs. */
static void record_events(const CUlaunchConfig *config, cuw_stream stream) {
    enum { COMPLETION_EVENT = 12 }; /* The launch completion event of CUDA 12.3. */
    for (const CUlaunchAttribute *at = config->attrs; at < config->attrs + config->numAttrs; at++)
        if ((at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT || (int)at->id == COMPLETION_EVENT) &&
            !cuw_streams_record(at->value.programmaticEvent.event, stream, false) &&
            at->value.programmaticEvent.flags)
            hook_graphs_hide_order();
}

typedef struct HOOK_LAYOUT {
    const CUlaunchConfig *config;
    CUfunction f;
    launch_values values;
} configured_arguments;

static cuw_launch_shape shape_of(const CUlaunchConfig *config) {
    cuw_launch_shape shape = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                              {config->blockDimX, config->blockDimY, config->blockDimZ},
                              .dynamic_bytes = config->sharedMemBytes};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(shape.cluster, &config->attrs[i].value.clusterDim, sizeof shape.cluster);
        else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            shape.is_cooperative = config->attrs[i].value.cooperative;
    return shape;
}

void hook_launch_configured(hooked *hook) {
    configured_arguments *arguments = HOOK_ARGUMENTS(hook);
    const CUlaunchConfig *config = arguments->config;
    cuw_stream stream = cuw_stream_resolve(config ? config->hStream : NULL, hook->per_thread);
    cuw_launch_shape shape = config ? shape_of(config) : (cuw_launch_shape){0};
    launch(hook, arguments->f, stream, &shape, &arguments->values);
    if (config && !hook->call.result)
        record_events(config, stream);
}

/* `node` is our copy of the call's parameters. One type serves all versions of the struct, because
 * each only adds members at the end. */
static void set_node(hooked *hook, CUDA_KERNEL_NODE_PARAMS_v2 *node) {
    hook_arguments arguments;
    if (hook_arguments_open(&arguments, node->func ? (const void *)node->func : node->kern, NULL,
                            node->kernelParams, node->extra)) {
        node->kernelParams = arguments.values;
        node->extra = arguments.extra;
        cuw_check_graph_kernel(&hook->call, &arguments.launch);
        hook_forward_with_retry(hook);
    } else {
        cuw_call_outcome(&hook->call, CUW_RESULT_INVALID_VALUE);
    }
    hook_arguments_close(&arguments);
}

static void set_kernel_node(hooked *hook, size_t bytes) {
    CUDA_KERNEL_NODE_PARAMS_v2 node = {0};
    hook_pointer_argument *parameters = hook_node_parameters(hook);
    if (!cuw_mode()->instruments || !*parameters) {
        hook_forward_with_retry(hook);
        return;
    }
    *parameters = memcpy(&node, *parameters, bytes);
    set_node(hook, &node);
}

/* For the next three handlers, the detail is a hook_node_form. */
void hook_kernel_node_v1(hooked *hook) {
    set_kernel_node(hook, sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
}

void hook_kernel_node(hooked *hook) {
    set_kernel_node(hook, sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
}

void hook_any_node(hooked *hook) {
    /* This mirrors CUgraphNodeParams, which older toolkits lack. */
    struct {
        CUgraphNodeType type;
        int reserved[3];
        union {
            CUDA_KERNEL_NODE_PARAMS_v2 kernel;
            struct {
                uintptr_t flags, context;
                CUDA_MEMCPY3D copy;
            };
            char bytes[240];
        };
    } node;
    hook_pointer_argument *parameters = hook_node_parameters(hook);
    const CUgraphNodeType *type = *parameters;
    if (!type) {
        hook_forward_and_check(hook);
        return;
    }
    memcpy(&node, type, sizeof node);
    if (*type == CU_GRAPH_NODE_TYPE_MEMCPY || *type == CU_GRAPH_NODE_TYPE_MEMSET) {
        hook_set_transfer_node(
            hook, *type, *type == CU_GRAPH_NODE_TYPE_MEMCPY ? (void *)&node.copy : node.bytes);
    } else if (*type != CU_GRAPH_NODE_TYPE_KERNEL) {
        hook_graphs_hide_order();
        (hook->detail == SETS_EXECUTABLE_NODE ? hook_change_node : hook_forward_and_check)(hook);
    } else if (cuw_mode()->instruments) {
        *parameters = &node;
        set_node(hook, &node.kernel);
    } else {
        hook_forward_and_check(hook);
    }
}
