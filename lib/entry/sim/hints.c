#include "entry/sim/hints.h"
#include "base/heap.h"
#include "base/locks.h"

static const cudaLaunchAttributeID ids[] = {
    cudaLaunchAttributeAccessPolicyWindow, cudaLaunchAttributeSynchronizationPolicy,
    cudaLaunchAttributePriority, cudaLaunchAttributeMemSyncDomainMap,
    cudaLaunchAttributeMemSyncDomain};

typedef struct {
    cuw_stream stream;
    cudaLaunchAttributeValue values[CUW_COUNT(ids)];
    UT_hash_handle hh;
} hints;

static hints *streams; /* under CUW_LOCK_ENTRANCE */

static size_t index_of(cudaLaunchAttributeID id) {
    size_t at = 0;
    while (at < CUW_COUNT(ids) && ids[at] != id)
        at++;
    return at;
}

/* Adds the stream if it is new. Null if memory has run out. */
static hints *hints_of(cuw_stream stream) {
    hints *found;
    HASH_FIND_PTR(streams, &stream, found);
    if (found || !(found = cuw_heap_alloc(sizeof *found)))
        return found;
    found->stream = stream;
    HASH_ADD_PTR(streams, stream, found);
    if (found->hh.tbl)
        return found;
    cuw_heap_free(found);
    return NULL;
}

static cudaError_t exchange(cuw_stream stream, cudaLaunchAttributeID id,
                            const cudaLaunchAttributeValue *new, cudaLaunchAttributeValue *old) {
    size_t at = index_of(id);
    if (at == CUW_COUNT(ids) || (!new && !old))
        return sim_answer(cudaErrorInvalidValue);
    cuw_lock(CUW_LOCK_ENTRANCE);
    hints *found = hints_of(stream);
    if (found && old)
        *old = found->values[at];
    if (found && new)
        found->values[at] = *new;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return sim_answer(found ? cudaSuccess : cudaErrorMemoryAllocation);
}

cudaError_t sim_hints_set(cuw_stream stream, cudaLaunchAttributeID id,
                          const cudaLaunchAttributeValue *value) {
    return exchange(stream, id, value, NULL);
}

cudaError_t sim_hints_get(cuw_stream stream, cudaLaunchAttributeID id,
                          cudaLaunchAttributeValue *value) {
    return exchange(stream, id, NULL, value);
}

cudaError_t sim_hints_copy(cuw_stream to, cuw_stream from) {
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < CUW_COUNT(ids) && !error; i++) {
        cudaLaunchAttributeValue value;
        error = sim_hints_get(from, ids[i], &value);
        error = error ? error : sim_hints_set(to, ids[i], &value);
    }
    return error;
}

void sim_hints_forget(cuw_stream stream) {
    hints *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(streams, &stream, found);
    if (found)
        HASH_DELETE(hh, streams, found);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    cuw_heap_free(found);
}

PROVIDED cudaError_t cudaCtxResetPersistingL2Cache(void) {
    return sim_answer(cudaSuccess);
}
