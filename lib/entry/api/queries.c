/* The API's queries about pointers, leaks and statistics. */
#include "checkers/leak/leak.h"
#include "entry/api/entry.h"
#include "ops/copy.h"
#include "ops/lookup.h"

cuw_status cuw_query(const void *ptr, cuw_pointer_info *info) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_query", NULL) &&
        cuw_api_sized(&call, (size_t *)info, sizeof *info, "cuw_pointer_info")) {
        cuw_address_info found = cuw_look_up((uintptr_t)ptr, CUW_CONFIRM);
        const cuw_block *block = &found.block;
        size_t offset = (uintptr_t)ptr - block->base;
        if (found.state == CUW_STATE_UNKNOWN || (block->base && offset >= block->bytes))
            *info = (cuw_pointer_info){.size = info->size, .device = -1, .label = ""};
        else
            *info = (cuw_pointer_info){info->size,
                                       found.state,
                                       block->space,
                                       block->device,
                                       (void *)block->base,
                                       block->bytes,
                                       block->base ? (ptrdiff_t)offset : 0,
                                       block->label};
    }
    return cuw_api_end(&call);
}

cuw_status cuw_check_range_at(const void *ptr, size_t offset, size_t bytes, cuw_side side,
                              const cuw_site *site) {
    cuw_call call;
    /* A range that would wrap around is refused by its size. */
    bool wraps = cuw_size_wrapped(offset);
    uintptr_t start = ptr && !wraps ? (uintptr_t)ptr + offset : (uintptr_t)ptr;
    cuw_use use = {.operation = "access", .role = "range", .verb = "reaches"};
    use.operand = cuw_api_operand(cuw_region_linear(start, wraps ? offset : bytes), side, site, 0);
    use.operand.capacity -=
        use.operand.capacity == SIZE_MAX ? 0 : cuw_min(offset, use.operand.capacity);
    cuw_address_info found;
    if (cuw_api_begin(&call, "range check", site) && (bytes || offset) &&
        cuw_api_flags(&call, side, CUW_SIDE_HOST | CUW_SIDE_DEVICE))
        cuw_check_use(&call, &use, (uintptr_t)ptr, &found);
    return cuw_api_end(&call);
}

cuw_checkpoint cuw_checkpoint_now(void) {
    return cuw_blocks_serial();
}

cuw_status cuw_check_leaks_at(cuw_checkpoint from, cuw_checkpoint to, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_check_leaks", site) &&
        (from <= to || cuw_call_reject(&call, CUW_KIND_BAD_ARGUMENT,
                                       "the first checkpoint is later than the second"))) {
        cuw_lookup_confirm_all();
        cuw_leak_scope scope = {.when = CUW_LEAKS_BETWEEN, .from = from, .to = to};
        if (cuw_leaks_report(&scope, cuw_call_stack(&call)))
            call.status = CUW_ERROR_LEAK;
    }
    return cuw_api_end(&call);
}

cuw_status cuw_keep_at(const void *ptr, const cuw_site *site) {
    cuw_call call;
    cuw_use use = {.operation = "cuw_keep", .role = "pointer", .verb = "marks"};
    use.operand = cuw_operand_of(cuw_region_linear((uintptr_t)ptr, 1), CUW_SIDE_DEVICE);
    cuw_address_info found;
    if (cuw_api_begin(&call, "cuw_keep", site) && ptr &&
        cuw_check_use(&call, &use, (uintptr_t)ptr, &found))
        cuw_blocks_set_flags(&found.block, CUW_IS_KEPT, 0);
    return cuw_api_end(&call);
}

cuw_status cuw_get_stats(int space, cuw_stats *stats) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_get_stats", NULL) &&
        cuw_api_sized(&call, (size_t *)stats, sizeof *stats, "cuw_stats") &&
        ((space >= CUW_ALL_SPACES && space <= CUW_SPACE_MANAGED) ||
         cuw_call_reject(&call, CUW_KIND_BAD_ARGUMENT, "%d is not a valid memory space", space))) {
        size_t size = stats->size;

        *stats = cuw_blocks_stats(space);

        stats->size = size;
    }
    return cuw_api_end(&call);
}
