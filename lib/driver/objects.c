/* Turns handles into objects, and explains what is wrong with an invalid handle. */
#include "driver/driver.h"

static const struct {
    const char *name;
    CUresult refusal;
} types[CUW_SIM_TYPES_END] = {
    [CUW_SIM_STREAM] = {"stream", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_EVENT] = {"event", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_CONTEXT] = {"context", CUDA_ERROR_INVALID_CONTEXT},
    [CUW_SIM_LIBRARY] = {"library", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_MODULE] = {"module", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_KERNEL] = {"kernel", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_FUNCTION] = {"kernel", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_LINKER] = {"linker", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_ARRAY] = {"CUDA array", CUDA_ERROR_INVALID_HANDLE},
    [CUW_SIM_TEXTURE] = {"texture object", CUDA_ERROR_INVALID_VALUE},
    [CUW_SIM_SURFACE] = {"surface object", CUDA_ERROR_INVALID_VALUE},
    [CUW_SIM_POOL] = {"memory pool", CUDA_ERROR_INVALID_VALUE},
    [CUW_SIM_MEMORY] = {"physical allocation", CUDA_ERROR_INVALID_VALUE},
    [CUW_SIM_GRAPH] = {"graph", CUDA_ERROR_INVALID_VALUE},
    [CUW_SIM_NODE] = {"graph node", CUDA_ERROR_INVALID_VALUE},
    [CUW_SIM_EXECUTABLE] = {"executable graph", CUDA_ERROR_INVALID_VALUE}};

void *sim_object_create(size_t bytes, cuw_sim_type type, cuw_sim_context *context) {
    CUW_ASSERT(bytes >= sizeof(cuw_sim_object));
    cuw_sim_object *made = cuw_heap_alloc(bytes);
    if (made && cuw_sim_handles_add(made, type, 0, context))
        return made;
    cuw_heap_free(made);
    return NULL;
}

void sim_object_destroy(void *object) {
    CUW_ASSERT_LOCKED(CUW_LOCK_DRIVER);
    cuw_sim_handles_remove(object);
    cuw_heap_free(object);
}

CUresult sim_object_find(cuw_sim_type type, uintptr_t handle, void *object) {
    CUW_ASSERT_LOCKED(CUW_LOCK_DRIVER);
    void *found = cuw_sim_handles_find(type, handle);
    cuw_handle_facts ending;
    memcpy(object, &found, sizeof found);
    if (found)
        return CUDA_SUCCESS;
    if (cuw_sim_handles_ended(type, handle, &ending))
        return sim_refuse(
            types[type].refusal,
            (cuw_report){CUW_CAUSE_HANDLE_DESTROYED, .detail = types[type].name, .handle = ending});
    return handle ? sim_refuse_because(types[type].refusal, "%#zx is not the handle of any %s",
                                       (size_t)handle, types[type].name)
                  : sim_refuse_because(types[type].refusal, "its %s is null", types[type].name);
}
