#include "ops/sharing.h"
#include "base/locks.h"
#include "core/address.h"
#include "report/prose.h"

static void warn_of_fence(cuw_call *call, const cuw_block *block) {
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_UNSUPPORTED_CALL,
                    "%s will fail, because CUDA cannot export %s while it is fenced", call->name,
                    cuw_describe_name(block).text);
    report.severity = CUW_SEVERITY_WARNING;
    cuw_describe_block(&report, block);
    cuw_report_hint(&report,
                    "leave it unfenced with --fence-skip=FUNCTION, naming one that allocates it, "
                    "or by size with --fence-min=%zu or --fence-max=%zu",
                    block->bytes + 1, block->bytes - 1);
    cuw_call_report(call, &report);
}

bool cuw_check_export(cuw_call *call, uintptr_t address) {
    cuw_address_info place = cuw_address_find_root(address, true);
    if (place.state == CUW_STATE_LIVE && place.block.fenced)
        warn_of_fence(call, &place.block);
    if (place.state != CUW_STATE_FREED)
        return true;
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_USE_AFTER_FREE, "%s exports %s, after it was freed",
                    call->name, cuw_describe_name(&place.block).text);
    cuw_describe_block(&report, &place.block);
    cuw_call_report(call, &report);
    call->result = CUW_RESULT_INVALID_VALUE;
    return false;
}

void cuw_check_import(cuw_call *call, uintptr_t base) {
    cuw_attributes found;
    if (cuw_device->query(base, &found) || found.base != base)
        return;
    cuw_block block = {.base = base,
                       .start = base,
                       .bytes = found.bytes,
                       .extent = found.bytes,
                       .id = found.id,
                       .label = "",
                       .allocated_at = cuw_call_stack(call),
                       .context = cuw_device->context(),
                       .device = (int16_t)found.device,
                       .space = (uint8_t)found.space,
                       .imported = true,
                       .kept = true};
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_blocks_add(&block);
    cuw_unlock(CUW_LOCK_REGISTRY);
}

void cuw_check_import_closed(cuw_call *call, uintptr_t base) {
    uint64_t id;
    if (cuw_device->identify(base, &id) || id) /* it was opened more than once */
        return;
    const cuw_stack *stack = cuw_call_stack(call);
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_holding(base);
    if (block && block->imported) {
        block->freed_at = stack;
        cuw_blocks_set_state(block, CUW_BLOCK_RELEASED);
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
}
