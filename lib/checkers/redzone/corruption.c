#include "checkers/redzone/corruption.h"
#include "base/locks.h"
#include "core/launch_log.h"
#include "device/pattern.h"
#include "report/prose.h"
#include "runtime/lifecycle.h"
#include <stdio.h>

/* Damage this close to an end of a zone started from that end. */
enum { CLOSE = 16 };

/* The zone behind one block also guards the front of the next. */
static bool came_from_next(const cuw_block *block, const cuw_block *next,
                           const cuw_corruption *corruption) {
    uintptr_t end = block->base + block->bytes;
    if (!next || next->start != block->start + block->extent || next->pooled != block->pooled ||
        next->internal || corruption->first < end)
        return false;
    size_t behind = corruption->first - end, ahead = next->base - corruption->last;
    return !block->bytes || (behind >= CLOSE && (ahead <= CLOSE || ahead < behind));
}

static bool find_victim(const cuw_block *checked, const cuw_corruption *corruption,
                        cuw_block *victim) {
    cuw_lock(CUW_LOCK_REGISTRY);
    const cuw_block *block = checked ? checked : cuw_blocks_innermost(corruption->first);
    const cuw_block *next = block ? cuw_blocks_after(cuw_block_key(block)) : NULL;
    if (block)
        *victim = came_from_next(block, next, corruption) ? *next : *block;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return block != NULL;
}

static cuw_phrase bytes_found(const cuw_corruption *corruption) {
    cuw_phrase phrase = {""};
    uintptr_t end = cuw_min(corruption->last + 1, cuw_round_down(corruption->first, 4) + 4);
    for (uintptr_t at = corruption->first; at < end; at++)
        snprintf(phrase.text + 3 * (at - corruption->first), 8, " %02x%s",
                 cuw_pattern_byte(corruption->found, at),
                 at + 1 == end && end <= corruption->last ? " ..." : "");
    return phrase;
}

static void explain(const cuw_block *block, const cuw_corruption *corruption, cuw_report *report) {
    ptrdiff_t first = (ptrdiff_t)(corruption->first - block->base);
    ptrdiff_t last = (ptrdiff_t)(corruption->last - block->base);
    bool inside = first >= 0 && (size_t)first < block->bytes;
    cuw_report_init(report, inside ? CUW_KIND_USE_AFTER_FREE : CUW_KIND_KERNEL_OVERFLOW,
                    "%s wrote %s %s%s, at offsets %td to %td; found%s",
                    block->space == CUW_SPACE_PINNED ? "a kernel or host code" : "a kernel",
                    inside      ? "to"
                    : first < 0 ? "before the start of"
                                : "past the end of",
                    block->internal ? "no block" : cuw_describe_name(block).text,
                    inside ? " after it was freed" : "", first, last, bytes_found(corruption).text);
}

static void report_one(const cuw_discovery *discovery, const cuw_corruption *corruption) {
    cuw_block block;
    if (!find_victim(discovery->block, corruption, &block))
        return;
    cuw_report report;
    explain(&block, corruption, &report);
    if (report.kind == CUW_KIND_KERNEL_OVERFLOW) /* a free that found it is no part of the fault */
        block.state = CUW_BLOCK_LIVE;
    if (!cuw_launch_log_blame(&report, &block, discovery->launch))
        cuw_report_hint(&report, "%s",
                        cuw_process_sees_all
                            ? "no recent launch had the block among its arguments; "
                              "--pinpoint checks after each one"
                            : "under cuwarden run, the report names the kernels");
    cuw_describe_block(&report, &block);
    if (discovery->call)
        cuw_report_note(&report, "fault", cuw_call_stack(discovery->call), "found at:");
    cuw_process_submit(&report);
}

static _Thread_local uint64_t found;

void cuw_corruption_report(const cuw_discovery *discovery, const cuw_corruption *corruption,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        if (corruption[i].first) {
            report_one(discovery, &corruption[i]);
            found++;
        }
}

uint64_t cuw_corruption_found(void) {
    return found;
}
