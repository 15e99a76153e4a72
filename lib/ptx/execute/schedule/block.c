/* Runs the warps of one block.
 *
 * A block runs in rounds. In each round every live warp, in order, runs until each of its lanes has
 * exited, waits at a barrier or a collective, or has yielded because it spins. After a warp has
 * run, its yielded lanes are made ready for the next round, and its arrival at a barrier is
 * recorded, which may release other warps. If a round passes no barrier and nothing in it yields,
 * the remaining threads can never go on, and a deadlock is reported. If the block keeps yielding
 * after it has synchronised through global memory, it may be waiting for another block, and is
 * handed back to grid.c to be parked. */
#include "base/heap.h"
#include "ptx/execute/schedule/machine.h"
#include <wchar.h>

static size_t shared_words(const cuw_grid *grid) {
    return cuw_round_up(grid->shared_bytes, sizeof(cuw_slot)) / sizeof(wchar_t);
}

static void mark_shared(const cuw_grid *grid, const cuw_thread_block *block, bool is_undefined) {
    if (cuw_grid_watches(grid, CUW_HAS_SHADOW) && grid->shared_bytes > CUW_RESERVED_SHARED_BYTES)
        cuw_shadow_set((uintptr_t)block->shared + CUW_RESERVED_SHARED_BYTES,
                       grid->shared_bytes - CUW_RESERVED_SHARED_BYTES, is_undefined);
}

cuw_thread_block *cuw_block_create(const cuw_grid *grid) {
    size_t bytes = sizeof(cuw_thread_block) + grid->warps * sizeof(cuw_warp);
    cuw_thread_block *block =
        aligned_alloc(_Alignof(cuw_thread_block), bytes + shared_words(grid) * sizeof(wchar_t));
    if (!block)
        return NULL;
    memset(block, 0, bytes);
    block->shared = (char *)block + bytes;
    cuw_tracer *tracer = grid->launch->tracer;
    block->trace = tracer ? tracer->create(tracer, grid->shared_bytes) : NULL;
    for (unsigned i = 0; i < grid->warps; i++) {
        block->warps[i].block = block;
        block->warps[i].index = i;
    }
    return block;
}

void cuw_block_destroy(cuw_worker *worker, cuw_thread_block *block) {
    for (cuw_warp *warp = block->warps; warp < block->warps + worker->grid->warps; warp++) {
        for (const cuw_group *group = warp->groups; group < warp->groups + warp->group_count;
             group++)
            for (cuw_call_frame *frame = group->frame; frame && group->lanes;)
                frame = cuw_frame_leave(worker, frame, group->lanes);
        cuw_local_free(worker->grid, warp);
    }
    if (block->trace)
        worker->grid->launch->tracer->destroy(block->trace);
    mark_shared(worker->grid, block, false);
    free(block);
}

static uint32_t first_bits(unsigned count) {
    return count < CUW_LANES ? (1U << count) - 1 : UINT32_MAX;
}

void cuw_block_start(const cuw_grid *grid, cuw_thread_block *block, uint64_t number) {
    const cuw_execution *launch = grid->launch;
    *block = (cuw_thread_block){.index = {(unsigned)(number % launch->grid[0]),
                                          (unsigned)(number / launch->grid[0] % launch->grid[1]),
                                          (unsigned)(number / launch->grid[0] / launch->grid[1])},
                                .number = number,
                                .clock = launch->number << 32,
                                .unstarted = first_bits(grid->warps),
                                .live = first_bits(grid->warps),
                                .has_async_copies = launch->kernel->has_async_copies,
                                .writable_arrays =
                                    launch->kernel->has_async_copies ? CUW_ALL_SHARED_ARRAYS : 0,
                                .shared = block->shared,
                                block->trace};
    mark_shared(grid, block, cuw_grid_watches(grid, CUW_FOLLOWS_UNDEFINED));
    if (block->trace)
        launch->tracer->start(block->trace, number);
    wmemset((wchar_t *)block->shared, (wchar_t)launch->fill, shared_words(grid));
}

/* A warp gets its frame only when it first runs, so that it can reuse the frame of a warp that has
 * ended. */
static void start_warp(cuw_worker *worker, cuw_warp *warp) {
    CUW_ASSERT(!warp->live);
    const cuw_grid *grid = worker->grid;
    char error[CUW_PROGRAM_ERROR_BYTES];
    cuw_running run; /* It is not zeroed, because it is large. */
    run.worker = worker;
    run.grid = grid;
    run.warp = warp;
    run.frame = NULL;
    run.lanes = first_bits(grid->threads - warp->index * CUW_LANES);
    const cuw_code *code = cuw_code_of(grid->launch->kernel->routine, error);
    cuw_call_frame *frame = code ? cuw_frame_enter(&run, NULL, code) : NULL;
    if (!code)
        cuw_stop_kernel(&run, NULL, CUW_STOP_UNSUPPORTED, "cannot start, because %s", error);
    warp->block->unstarted &= ~(1U << warp->index);
    warp->live = run.lanes;
    warp->jumps = warp->skipped = 0;
    warp->instructions = 0;
    warp->follows_undefined = false;
    memset(warp->polls, 0, sizeof warp->polls);
    warp->has_spun_busily = false;
    if ((warp->group_count = frame != NULL)) {
        warp->groups[0] = (cuw_group){frame, code->ops, run.lanes};
        warp->block->writable_arrays |= code->first_written_arrays;
    }
}

/* Makes the warp's yielded groups ready. Returns whether there were any. */
static bool wake_yielded(cuw_warp *warp) {
    bool any = false;
    for (cuw_group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        if (group->state == CUW_YIELDED) {
            group->state = CUW_READY;
            any = true;
        }
    return any;
}

/* Prefers to report a group that is stuck at a collective, because that explains why its warp never
 * reaches the barrier at which the others wait. */
static void report_deadlock(cuw_worker *worker, cuw_thread_block *block) {
    cuw_warp *warp = &block->warps[__builtin_ctz(block->live)];
    cuw_group *stuck = warp->groups;
    CUW_EACH_LANE (index, block->live)
        for (int i = 0; i < block->warps[index].group_count && stuck->state == CUW_AT_BARRIER; i++)
            if (block->warps[index].groups[i].state == CUW_AT_COLLECTIVE) {
                warp = &block->warps[index];
                stuck = &warp->groups[i];
            }
    if (stuck->state != CUW_AT_BARRIER && stuck->state != CUW_AT_COLLECTIVE) {
        /* The warp has used up its share of a replay, which ends the block without a finding. */
        CUW_ASSERT(worker->grid->launch->sample);
        if (cuw_await_turn(worker))
            worker->grid->stop = CUW_STOP_DEADLOCK;
        return;
    }
    cuw_running run = {
        .worker = worker, worker->grid, warp, stuck, stuck->frame, .lanes = stuck->lanes};
    if (stuck->state == CUW_AT_BARRIER)
        cuw_stop_kernel(&run, stuck->at - 1, CUW_STOP_DEADLOCK,
                        "waits at barrier %u, which can never be passed: the other threads "
                        "have ended or wait elsewhere",
                        stuck->barrier);
    else
        cuw_stop_kernel(&run, stuck->at - 1, CUW_STOP_DEADLOCK,
                        "waits for the lanes of mask 0x%08x at a warp barrier that can never be "
                        "passed: some of them wait elsewhere",
                        warp->members.narrow[__builtin_ctz(stuck->lanes)]);
}

/* A block that only spins is parked, so that the block that it waits for can run. But while its own
 * threads pass a lock among themselves it must keep running, or every later block would spin on
 * that lock too. MOST_HANDOVERS limits this, and the count starts again whenever a thread exits. */
bool cuw_block_run(cuw_worker *worker, cuw_thread_block *block) {
    enum { MOST_SPINS = 32, MOST_HANDOVERS = 1024 };
    CUW_ASSERT(block->live && !(block->unstarted & ~block->live));
    for (int spins = 0, handovers = 0; spins < MOST_SPINS;) {
        bool has_passed = false, has_yielded = false;
        CUW_EACH_LANE (index, block->live) {
            cuw_warp *warp = &block->warps[index];
            if (block->unstarted >> index & 1)
                start_warp(worker, warp);
            uint32_t live = warp->live;
            cuw_warp_run(worker, warp);
            handovers = warp->live == live ? handovers : 0;
            if (worker->grid->stop)
                return true;
            has_yielded |= wake_yielded(warp);
            has_passed |= cuw_barriers_settle(worker, warp);
        }
        if (block->live && !has_passed && !has_yielded)
            report_deadlock(worker, block);
        if (!block->live || worker->grid->stop)
            return true;
        if (block->should_park) {
            block->should_park = false;
            return false;
        }
        spins += has_yielded && block->is_ordered;
        if (block->has_handed_over && handovers < MOST_HANDOVERS) {
            handovers++;
            spins = 0;
        }
        block->has_handed_over = false;
    }
    return false;
}
