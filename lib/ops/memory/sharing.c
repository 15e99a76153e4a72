/* Checks exported blocks, and keeps the records of imported blocks. */
#include "ops/memory/sharing.h"
#include "ops/lookup.h"

bool cuw_check_export(cuw_call *call, uintptr_t address) {
    cuw_address_info info = cuw_look_up(address, CUW_ROOT_ONLY | CUW_CONFIRM);
    bool freed = info.state == CUW_STATE_FREED;
    if (freed || (info.state == CUW_STATE_LIVE && info.block.layout == CUW_LAYOUT_FENCED))
        cuw_call_report(call,
                        &(cuw_report){freed ? CUW_CAUSE_EXPORT_FREED : CUW_CAUSE_EXPORT_FENCED,
                                      .block = &info.block, .address = address});
    if (freed)
        call->result = CUW_RESULT_INVALID_VALUE;
    return !freed;
}

void cuw_check_import(cuw_call *call, uintptr_t base) {
    cuw_attributes found;
    if (!cuw_device->query(base, &found) && found.base == base)
        cuw_blocks_add(&(cuw_block){.base = base,
                                    .start = base,
                                    .bytes = found.bytes,
                                    .extent = found.bytes,
                                    .id = found.id,
                                    .label = "",
                                    .allocated_at = cuw_call_stack(call),
                                    .context = cuw_device->context(),
                                    .device = (int16_t)found.device,
                                    .space = (uint8_t)found.space,
                                    .origin = CUW_ORIGIN_IMPORTED,
                                    .flags = CUW_IS_KEPT});
}

void cuw_check_import_closed(cuw_call *call, uintptr_t base) {
    uint64_t id;
    cuw_block block;
    /* The block is still mapped if its handle was opened more than once. */
    if (cuw_device->identify(base, &id) || id)
        return;
    if (cuw_blocks_containing(base, &block) && block.origin == CUW_ORIGIN_IMPORTED &&
        block.state == CUW_BLOCK_LIVE) {
        block.freed_at = cuw_call_stack(call);
        cuw_blocks_change(&block, CUW_BLOCK_RELEASED);
    }
}
