/* Chooses among the layouts in the diagram of allocator/layout.h, and accounts for the padding on
 * each device. */
#include "allocator/layout.h"
#include "base/assert.h"
#include "base/options/options.h"
#include "device/guard.h"
#include "report/rules/suppressions.h"
#include "stack/depot.h"
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_DEVICES = 64 };

typedef struct {
    _Atomic size_t used, cap;
    _Atomic size_t limit; /* The effective cap. cuw_layout_reserve may set it below `cap`. */
} ledger;

static ledger ledgers[MAX_DEVICES][CUW_LAYOUT_FENCED + 1];

/* Red zones may take 1% of the device's memory, and fences 25%. */
static size_t default_cap(cuw_layout layout, size_t bytes) {
    return bytes / (layout == CUW_LAYOUT_FENCED ? 4 : 100);
}

/* On the first call for a device and layout, `device` must be the current device. */
static ledger *ledger_of(int device, cuw_layout layout) {
    ledger *found = &ledgers[device % MAX_DEVICES][layout];
    size_t free_bytes, total;
    if (!found->cap && !cuw_device->memory_info(&free_bytes, &total)) {
        bool chosen = layout == CUW_LAYOUT_FENCED && cuw_options.fence_budget;
        found->cap = found->limit = chosen ? cuw_options.fence_budget : default_cap(layout, total);
    }
    return found;
}

static size_t alignment_of(const cuw_block *block) {
    return (size_t)1 << block->alignment_log2;
}

static size_t bare_extent(const cuw_block *block) {
    return cuw_add(block->bytes, block->alignment_log2 ? alignment_of(block) : 0);
}

static size_t cost_of(const cuw_block *block, size_t extent) {
    return block->space == CUW_SPACE_DEVICE && block->origin != CUW_ORIGIN_ORDERED
               ? cuw_device->guard->footprint(extent)
               : extent;
}

static size_t extent_for(const cuw_block *block, cuw_layout layout) {
    size_t extent = cuw_add(bare_extent(block), cuw_options.redzone);
    if (layout == CUW_LAYOUT_FENCED)
        return cuw_round_up(extent, CUW_GRANULE);
    /* Host and managed blocks get whole pages, so that they can be protected on their own. */
    if (block->space != CUW_SPACE_DEVICE)
        return cuw_round_up(extent, (size_t)getpagesize());
    extent = cuw_round_up(extent, CUW_PACKING);
    return extent > CUW_GRANULE / 2 ? cost_of(block, extent) : extent;
}

static bool wants(const cuw_block *block, cuw_layout layout) {
    if (block->origin == CUW_ORIGIN_REGISTERED || block->allocated_at->origin == CUW_MODULE_LIBRARY)
        return false;
    if (layout == CUW_LAYOUT_PADDED)
        return cuw_options.redzone;
    return cuw_options.fence && block->space == CUW_SPACE_DEVICE &&
           block->origin == CUW_ORIGIN_PLAIN && block->bytes >= cuw_options.fence_min &&
           (!cuw_options.fence_max || block->bytes <= cuw_options.fence_max) &&
           !cuw_patterns_match(cuw_options.fence_skip, block->allocated_at, block->label);
}

static bool charge(cuw_block *block, cuw_layout layout) {
    ledger *account = ledger_of(block->device, layout);
    size_t extent = extent_for(block, layout);
    size_t cost = cost_of(block, extent) - cost_of(block, bare_extent(block));
    if (cuw_size_wrapped(extent) || cost > UINT32_MAX)
        return false;
    if (atomic_fetch_add(&account->used, cost) + cost > account->limit && cost) {
        account->used -= cost;
        return false;
    }
    block->extent = extent;
    block->charge = (uint32_t)cost;
    /* A managed block gets no red zone, because checking it would move its pages to the device. */
    block->flags |= block->space == CUW_SPACE_MANAGED ? 0 : CUW_HAS_REDZONE;
    return true;
}

void cuw_layout_plan(cuw_block *block, cuw_layout best) {
    CUW_ASSERT(!block->charge); /* Any earlier plan has been refunded. */
    block->extent = bare_extent(block);
    block->flags &= (uint8_t)~CUW_HAS_REDZONE;
    while (best != CUW_LAYOUT_BARE && !(wants(block, best) && charge(block, best)))
        best--;
    block->layout = (uint8_t)best;
}

void cuw_layout_place(cuw_block *block) {
    size_t alignment =
        cuw_max(alignment_of(block), block->row_bytes ? CUW_PITCH_UNIT : cuw_options.fence_align);
    if (block->layout == CUW_LAYOUT_FENCED && cuw_options.fence_side == CUW_FENCE_END)
        block->base = cuw_round_down(block->start + block->extent - block->bytes, alignment);
    else
        block->base = cuw_round_up(block->start, alignment_of(block));
}

void cuw_layout_refund(cuw_block *block) {
    ledgers[block->device % MAX_DEVICES][block->layout].used -= block->charge;
    block->charge = 0;
}

void cuw_layout_reserve(int device, size_t *free_bytes) {
    for (cuw_layout layout = CUW_LAYOUT_FENCED; layout != CUW_LAYOUT_BARE; layout--) {
        if (layout == CUW_LAYOUT_FENCED ? !cuw_options.fence : !cuw_options.redzone)
            continue;
        ledger *account = ledger_of(device, layout);
        size_t used = account->used, cap = account->cap;
        size_t reserve = cuw_min(cap - cuw_min(used, cap), *free_bytes / 2);
        reserve = cuw_round_down(reserve, cuw_device->guard->granule);
        account->limit = used + reserve;
        *free_bytes -= reserve;
    }
}
