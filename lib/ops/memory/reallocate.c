/* Implements reallocation as an allocation, a copy and a free. */
#include "ops/memory/free.h"
#include "ops/wait.h"

static cuw_result move_contents(void *to, const cuw_block *from, size_t bytes) {
    cuw_transfer copy = {.to =
                             cuw_operand_of(cuw_region_linear((uintptr_t)to, bytes), CUW_SIDE_ANY),
                         .from = cuw_operand_of(cuw_region_linear(from->base, bytes), CUW_SIDE_ANY),
                         .stream = CUW_STREAM_LEGACY};
    cuw_result result =
        cuw_waits_like_free(from->context ? from->context : cuw_device->context(), false);
    result = result ? result : cuw_device->transfer(&copy);
    return result ? result : cuw_device->stream_synchronize(CUW_STREAM_LEGACY);
}

/* Allocates on the old block's device, whichever is current. */
static void *allocate_beside(cuw_call *call, const cuw_allocation_arguments *request, int device) {
    int current = device;
    if (request->memory.space == CUW_SPACE_DEVICE)
        cuw_device->get_device(&current);
    if (current != device && !cuw_call_outcome(call, cuw_device->set_device(device)))
        return NULL;
    void *ptr = cuw_check_allocate(call, request);
    if (current != device)
        cuw_device->set_device(current);
    return ptr;
}

void *cuw_check_reallocate(cuw_call *call, void *ptr, const cuw_allocation_arguments *wish) {
    cuw_allocation_arguments request = *wish;
    cuw_free_arguments freeing = {.ptr = ptr, .how = CUW_RELEASE_ANY};
    cuw_address_info info;
    if (!cuw_free_is_legal(call, &freeing, &info))
        return ptr;
    const cuw_block *old = &info.block;
    if (info.state == CUW_STATE_UNKNOWN || !old->bytes) {
        cuw_call_reject(call, CUW_KIND_CUDA_ERROR, "CUDA does not give the size of %p", ptr);
        return ptr;
    }
    request.memory = (cuw_memory){.space = (cuw_space)old->space, .cuda_flags = old->cuda_flags};
    request.alignment = (size_t)1 << old->alignment_log2;
    request.label = *old->label ? old->label : wish->label;
    request.born = old->born;
    request.owner = old->owner;
    request.kept |= !!(old->flags & CUW_IS_KEPT);
    void *moved = allocate_beside(call, &request, old->device);
    if (moved &&
        !cuw_call_outcome(call, move_contents(moved, old, cuw_min(wish->bytes, old->bytes))))
        freeing.ptr = moved;
    else if (call->status)
        return ptr;
    cuw_check_free(call, &freeing);
    return freeing.ptr == ptr ? moved : ptr;
}
