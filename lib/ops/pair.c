/* Validates the two sides of a pair, and starts watching the pages of its host side. */
#include "ops/pair.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/race/watch.h"
#include "checkers/stale/stale.h"
#include "core/race_options.h"
#include "ops/copy.h"
#include "report/rules/severities.h"
#include "report/summary.h"
#include <unistd.h>

/* Returns the end of the memory that only this array uses, including unused bytes behind it.
 * Returns 0 if we would not see the array being freed. */
static uintptr_t end_of_exclusive_range(cuw_address_info *info, uintptr_t end) {
    cuw_block *block = &info->block;
    const cuw_host_object *object = &info->object;
    if (object->on_heap && cuw_heap) {
        cuw_heap->mark(object->base);
        return end == object->base + object->bytes ? object->base + cuw_heap->usable(object->base)
                                                   : end;
    }
    if (info->state != CUW_STATE_LIVE || block->space != CUW_SPACE_PINNED)
        return 0;
    if (end != block->base + block->bytes)
        return end;
    /* The simulator would verify the red zone with the CPU, and so touch a protected page. */
    if (!cuw_device->is_gpu)
        cuw_blocks_set_flags(block, 0, CUW_HAS_REDZONE);
    return block->start + block->extent;
}

static void watch(const cuw_region *host, cuw_address_info *info, uintptr_t device,
                  const cuw_block *block) {
    size_t page = (size_t)getpagesize();
    uintptr_t end = host->start + host->width, from = cuw_round_up(host->start, page),
              to = cuw_min(end, cuw_round_down(end_of_exclusive_range(info, end), page));
    if (from < to)
        cuw_watch_end(from, to - from);
    bool is_added =
        from < to && cuw_pairs_add(from, device + (from - host->start), to - from, block);
    if (is_added)
        cuw_count(CUW_COUNT_PAIRS);
    if (!is_added || to - from < host->width)
        cuw_count_unchecked("stale copies where the host side has no pages of its own");
}

void cuw_check_pair(cuw_call *call, const cuw_operand *host, const cuw_operand *device) {
    cuw_use uses[] = {{"a pair", "host side", "reaches", .operand = *host},
                      {"a pair", "device side", "reaches", .operand = *device}};
    cuw_address_info infos[2];
    if (!host->region.width || !cuw_check_use(call, &uses[0], host->region.start, &infos[0]) ||
        !cuw_check_use(call, &uses[1], device->region.start, &infos[1]) ||
        !cuw_severities_is_on(CUW_KIND_STALE_COPY))
        return;
    if (!cuw_mode()->sees_every_access && !cuw_mode()->replays)
        cuw_count(CUW_COUNT_UNWATCHED_PAIRS);
    else if (!cuw_race_wants_accesses() || !cuw_options.handle_segv ||
             cuw_device->shares_page_tables() || infos[1].block.space != CUW_SPACE_DEVICE ||
             !cuw_stale_can_afford(host->region.width))
        cuw_count(CUW_COUNT_PARTLY_WATCHED_PAIRS);
    else
        watch(&host->region, &infos[0], device->region.start, &infos[1].block);
}

bool cuw_check_pair_access(const cuw_access *access) {
    cuw_stale_use found = {0};
    bool has_changed = cuw_pairs_touch(access, &found);
    if (access->stack)
        cuw_stale_report(CUW_CAUSE_STALE_HOST_READ, &found, access);
    return has_changed;
}

void cuw_check_pair_lent(const char *name, uintptr_t start, size_t bytes, bool only_reads,
                         bool outlives_call) {
    if (!cuw_pairs_may_hold(start, bytes))
        return;
    cuw_inside++;
    cuw_check_pair_access(&(cuw_access){
        only_reads ? CUW_READS : CUW_WRITES, .outlives_call = outlives_call, .what = name,
        .stack = cuw_depot_capture(NULL, 0), .region = cuw_region_linear(start, bytes)});
    cuw_inside--;
}
