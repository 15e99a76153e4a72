/* Adds and removes the registry's records of device variables. */
#include "ops/variables.h"
#include "core/events.h"
#include "ops/lookup.h"

void cuw_check_variable(cuw_call *call, uintptr_t address, size_t bytes, const char *name) {
    cuw_attributes attributes;
    cuw_block known;
    cuw_device->query(address, &attributes);
    if (cuw_blocks_containing(address, &known) && known.state == CUW_BLOCK_LIVE &&
        known.id == attributes.id)
        return;
    cuw_block block = {address,
                       address,
                       bytes,
                       attributes.bytes,
                       .id = attributes.id,
                       .label = name,
                       .allocated_at = cuw_call_stack(call),
                       .context = cuw_device->context(),
                       .device = (int16_t)attributes.device,
                       .space = (uint8_t)attributes.space,
                       .flags = CUW_IS_KEPT};
    if (cuw_blocks_add(&block))
        cuw_emit(&(cuw_event){CUW_EVENT_ALLOCATED, call, .block = &block});
}

void cuw_check_variables_unloaded(cuw_call *call) {
    cuw_block block;
    CUW_EACH_BLOCK (&block, 0, CUW_IN_POOL) {
        if (block.state != CUW_BLOCK_LIVE || block.flags != CUW_IS_KEPT ||
            cuw_address_is_intact(&block))
            continue;
        block.freed_at = cuw_call_stack(call);
        cuw_emit(&(cuw_event){CUW_EVENT_FREEING, call, .block = &block});
        cuw_blocks_change(&block, CUW_BLOCK_RELEASED);
    }
}
