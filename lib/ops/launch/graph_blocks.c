/* Keeps the blocks of graphs' allocation nodes in a ring buffer. */
#include "ops/launch/graph_blocks.h"
#include "base/locks.h"

static cuw_block latest[64]; /* under CUW_LOCK_ENTRANCE */
static size_t count;

void cuw_graph_blocks_add(cuw_call *call, uintptr_t base, size_t bytes) {
    cuw_block block = {base,
                       base,
                       bytes,
                       bytes,
                       .label = "",
                       .allocated_at = cuw_call_stack(call),
                       .space = CUW_SPACE_DEVICE,
                       .origin = CUW_ORIGIN_ORDERED};
    cuw_lock(CUW_LOCK_ENTRANCE);
    latest[count++ % CUW_COUNT(latest)] = block;
    cuw_unlock(CUW_LOCK_ENTRANCE);
}

bool cuw_graph_blocks_find(uintptr_t address, cuw_block *found) {
    bool is_found = false;
    cuw_lock(CUW_LOCK_ENTRANCE);
    for (size_t age = 1; !is_found && age <= cuw_min(count, CUW_COUNT(latest)); age++) {
        const cuw_block *at = &latest[(count - age) % CUW_COUNT(latest)];
        if ((is_found = address - at->base < at->bytes))
            *found = *at;
    }
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return is_found;
}
