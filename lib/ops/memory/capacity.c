/* Retries and refuses allocations, and corrects the amounts of memory that CUDA reports. */
#include "ops/memory/capacity.h"
#include "allocator/layout.h"
#include "allocator/quarantine.h"
#include "base/options/options.h"
#include "registry/usage.h"
#include <stdatomic.h>

cuw_result cuw_capacity_run(const cuw_real_call *real) {
    cuw_result result = real->run(real->arguments);
    return result == CUW_RESULT_NO_MEMORY && cuw_quarantine_drain() ? real->run(real->arguments)
                                                                    : result;
}

bool cuw_capacity_refuses(const cuw_block *block) {
    static atomic_size_t allocations;
    if (cuw_options.fail_allocation && block->origin != CUW_ORIGIN_REGISTERED &&
        ++allocations == cuw_options.fail_allocation) {
        cuw_say("allocation %zu, of %zu bytes, fails as asked", cuw_options.fail_allocation,
                block->bytes);
        return true;
    }
    return cuw_options.card_size && block->space == CUW_SPACE_DEVICE &&
           cuw_add(cuw_usage_of_device(block->device), block->bytes) > cuw_options.card_size;
}

void cuw_capacity_shrink(size_t *total_bytes) {
    if (cuw_options.card_size && total_bytes)
        *total_bytes = cuw_min(*total_bytes, cuw_options.card_size);
}

void cuw_check_memory_info(cuw_call *call, const cuw_real_call *real, size_t *free_bytes,
                           size_t *total_bytes) {
    size_t size = cuw_options.card_size;
    int device = 0;
    cuw_quarantine_drain_pools();
    if (!cuw_call_outcome(call, real->run(real->arguments)))
        return;
    cuw_capacity_shrink(total_bytes);
    if (!free_bytes)
        return;
    cuw_device->get_device(&device);
    *free_bytes += cuw_quarantine_bytes(device);
    cuw_layout_reserve(device, free_bytes);
    if (size)
        *free_bytes = cuw_min(*free_bytes, size - cuw_min(size, cuw_usage_of_device(device)));
}
