/* Decides at which events red zones are checked. */
#include "allocator/check.h"
#include "allocator/pending.h"
#include "allocator/quarantine.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/checkers.h"

/* A pool may clear or copy its whole arena. The red zones in the written range are checked before
 * the write, and filled again after it. */
static void preserve_pool_zones(const cuw_transfer *transfer, bool before) {
    const cuw_region *to = &transfer->to.region;
    if (!cuw_blocks_count_in_pools() || transfer->to.opaque)
        return;
    bool captured = cuw_device->stream_capturing(transfer->stream);
    cuw_block block;
    CUW_EACH_SUB_BLOCK (&block, to->start, cuw_add(to->start, cuw_region_span(to)), 1) {
        cuw_region zone = cuw_region_linear(block.base + block.bytes, block.extent - block.bytes);
        if (block.state != CUW_BLOCK_LIVE || block.layout == CUW_LAYOUT_BARE ||
            !cuw_regions_overlap(to, &zone))
            continue;
        if (before && !captured)
            cuw_pending_queue(&block, CUW_REDZONE_VERIFY, transfer->stream);
        cuw_blocks_set_flags(&block, 0, CUW_HAS_REDZONE | CUW_HAS_FILL);
        block.flags |= CUW_HAS_REDZONE;
        if (!before && !captured && cuw_pending_queue(&block, CUW_REDZONE_ARM, transfer->stream))
            cuw_blocks_set_flags(&block, CUW_HAS_REDZONE, 0);
    }
}

void cuw_redzone_checker(const cuw_event *event) {
    switch (event->type) {
    case CUW_EVENT_COPY_BEGINS:
    case CUW_EVENT_COPY_RETURNED:
        preserve_pool_zones(event->transfer, event->type == CUW_EVENT_COPY_BEGINS);
        break;
    case CUW_EVENT_LAUNCHED:
        if (cuw_options.pinpoint && !cuw_clocks_may_hang())
            cuw_redzone_check_after(event->launch);
        break;
    case CUW_EVENT_WAITED:
        cuw_pending_collect(event->call, false);
        /* On a busy device, our kernel could block the host for as long as the program's kernel
         * runs. */
        if (event->idle)
            cuw_redzone_check_when_idle(event->call);
        break;
    case CUW_EVENT_DEVICE_FAILED:
        cuw_pending_collect(event->call, false);
        break;
    case CUW_EVENT_CUDA_ENDING:
        if (!cuw_process.closing)
            cuw_redzone_check_all(event->call);
        break;
    case CUW_EVENT_CONTEXT_ENDED:
        cuw_quarantine_forget(event->context);
        break;
    case CUW_EVENT_FORKED:
        cuw_pending_forget();
        break;
    default:
        break;
    }
}
