/* Attributes corrupted bytes to a block and to suspect launches, and raises the finding. */
#include "allocator/corruption.h"
#include "core/address.h"
#include "core/launch_log.h"
#include "core/raise.h"

/* Corruption within this many bytes of either end of a red zone is taken to start from that end. */
enum { CLOSE = 16 };

/* The red zone behind a block also guards the front of the next block. Replaces `block` with that
 * next block if the corruption looks more like an underrun of it. */
static void choose_victim(cuw_block *block, const cuw_corruption *found) {
    uintptr_t end = block->base + block->bytes;
    cuw_block next;
    if (found->first < end || !cuw_address_next_block(block, &next))
        return;
    size_t behind = found->first - end, ahead = next.base - found->last;
    if (!block->bytes || (behind >= CLOSE && (ahead <= CLOSE || ahead < behind)))
        *block = next;
}

__attribute__((noinline)) static void report_one(const cuw_discovery *discovery,
                                                 const cuw_corruption *found) {
    cuw_block block;
    if (discovery->block)
        block = *discovery->block;
    else if (!cuw_blocks_innermost(found->first, &block))
        return;
    choose_victim(&block, found);
    cuw_suspects suspects;
    cuw_launch_log_blame_corruption(&block, discovery->launch, &suspects);
    bool inside = found->first - block.base < block.bytes;
    cuw_raise(&(cuw_report){inside ? CUW_CAUSE_POISON_WRITTEN : CUW_CAUSE_REDZONE_WRITTEN,
                            .stack = cuw_call_stack(discovery->call), .block = &block,
                            .address = found->first, .size = found->last + 1 - found->first,
                            .corruption = {&suspects, found->found}});
}

static _Thread_local uint64_t reported;

void cuw_corruption_report(const cuw_discovery *discovery, const cuw_corruption *found,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        if (found[i].first) {
            report_one(discovery, &found[i]);
            reported++;
        }
}

uint64_t cuw_corruption_count(void) {
    return reported;
}
