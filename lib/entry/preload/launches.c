/* Hooks of kernel launches, and of the kernels in graphs. */
#include "base/options.h"
#include "entry/preload/kernels.h"
#include "entry/preload/transfers.h"
#include "sync/streams.h"
#include <string.h>

/* The words of `values` and `extra` follow each other. */
static void launch(hooked *hook, uintptr_t handle, cuw_stream stream, uintptr_t *values) {
    hook_arguments arguments;
    if (hook_arguments_open(&arguments, (const void *)handle, stream, (void **)values[0],
                            (void **)values[1])) {
        values[0] = (uintptr_t)arguments.values;
        values[1] = (uintptr_t)arguments.extra;
        cuw_check_launch(&hook->call, &arguments.launch, HOOK_REAL(hook));
    } else {
        cuw_call_outcome(&hook->call, CUW_RESULT_INVALID_VALUE);
    }
    hook_arguments_close(&arguments);
}

/* The detail says whether the function lacks `extra`. */
void hook_launch(hooked *hook) {
    hook->words[10] = hook->detail ? 0 : hook->words[10];
    launch(hook, hook->words[0], hook->stream, &hook->words[9]);
}

/* Both attributes begin with their event, which is reached while the kernel still runs. */
static void record_events(const CUlaunchConfig *config, cuw_stream stream) {
    enum { COMPLETION_EVENT = 12 }; /* since CUDA 12.3 */
    for (const CUlaunchAttribute *at = config->attrs; at < config->attrs + config->numAttrs; at++)
        if ((at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT || (int)at->id == COMPLETION_EVENT) &&
            !cuw_streams_record(at->value.programmaticEvent.event, stream, false) &&
            at->value.programmaticEvent.flags)
            hook_graphs_hide_order();
}

void hook_launch_configured(hooked *hook) {
    const CUlaunchConfig *config = (const CUlaunchConfig *)hook->words[0];
    cuw_stream stream = cuw_stream_resolve(config ? config->hStream : NULL, hook->per_thread);
    launch(hook, hook->words[1], stream, &hook->words[2]);
    if (config && !hook->call.result)
        record_events(config, stream);
}

/* `node` is our copy of the call's, in any version: each begins as the one before. */
static void set_node(hooked *hook, CUDA_KERNEL_NODE_PARAMS_v2 *node) {
    hook_arguments arguments;
    if (hook_arguments_open(&arguments, node->func ? (const void *)node->func : node->kern, NULL,
                            node->kernelParams, node->extra)) {
        node->kernelParams = arguments.values;
        node->extra = arguments.extra;
        cuw_check_graph_kernel(&hook->call, &arguments.launch);
        hook_needs_memory(hook);
    } else {
        cuw_call_outcome(&hook->call, CUW_RESULT_INVALID_VALUE);
    }
    hook_arguments_close(&arguments);
}

static void set_kernel_node(hooked *hook, size_t bytes) {
    CUDA_KERNEL_NODE_PARAMS_v2 node = {0};
    uintptr_t *word = &hook->words[hook->detail];
    if (!cuw_options.exact || !*word) {
        hook_needs_memory(hook);
        return;
    }
    *word = (uintptr_t)memcpy(&node, (const void *)*word, bytes);
    set_node(hook, &node);
}

/* For these three, the detail is the index of the node's parameters. */
void hook_kernel_node_v1(hooked *hook) {
    set_kernel_node(hook, sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
}

void hook_kernel_node(hooked *hook) {
    set_kernel_node(hook, sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
}

void hook_any_node(hooked *hook) {
    /* CUgraphNodeParams, which older toolkits lack. */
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
    const CUgraphNodeType *type = (const CUgraphNodeType *)hook->words[hook->detail];
    if (!type) {
        hook_watch(hook);
        return;
    }
    memcpy(&node, type, sizeof node);
    if (*type == CU_GRAPH_NODE_TYPE_MEMCPY || *type == CU_GRAPH_NODE_TYPE_MEMSET) {
        hook_set_transfer_node(
            hook, *type, *type == CU_GRAPH_NODE_TYPE_MEMCPY ? (void *)&node.copy : node.bytes);
    } else if (*type != CU_GRAPH_NODE_TYPE_KERNEL) {
        hook_graphs_hide_order();
        (hook->detail == 2 ? hook_change_node : hook_watch)(hook);
    } else if (cuw_options.exact) {
        hook->words[hook->detail] = (uintptr_t)&node;
        set_node(hook, &node.kernel);
    } else {
        hook_watch(hook);
    }
}
