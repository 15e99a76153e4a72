/* Manages call frames, which hold a call's registers, and the local memory of warps. */
#include "base/assert.h"
#include "base/heap.h"
#include "ptx/execute/schedule/machine.h"
#include <wchar.h>

static struct cuw_worker_cache *cache_of(const cuw_worker *worker, const cuw_code *code) {
    return &worker->caches[code->index];
}

cuw_site_windows *cuw_windows_of(cuw_worker *worker, const cuw_code *code) {
    struct cuw_worker_cache *cache = cache_of(worker, code);
    size_t windows = code->window_count + 1;
    if (!cache->windows && (cache->windows = cuw_heap_alloc(windows * sizeof *cache->windows +
                                                            code->block_count * sizeof(uint64_t))))
        cache->block_counts = (uint64_t *)(cache->windows + windows);
    return cache->windows;
}

void cuw_local_free(const cuw_grid *grid, cuw_warp *warp) {
    if (cuw_grid_watches(grid, CUW_HAS_SHADOW))
        cuw_shadow_set((uintptr_t)warp->local, CUW_LANES * warp->local_stride, false);
    cuw_heap_free(warp->local);
}

void cuw_local_copy(const cuw_grid *grid, char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes);
    if (cuw_grid_watches(grid, CUW_HAS_SHADOW))
        cuw_shadow_copy((uintptr_t)to, (uintptr_t)from, bytes);
}

/* Grows each lane's local memory to at least that size. It may move, because threads address it by
 * offsets. Returns false if memory has run out. */
static bool make_room(const cuw_grid *grid, cuw_warp *warp, size_t bytes) {
    enum { STAGGER = 16 }; /* Keeps the lanes from all mapping to one set of the CPU's cache. */
    if (bytes <= warp->local_stride)
        return true;
    size_t stride =
        cuw_round_up(cuw_max(bytes, 2 * warp->local_stride), (size_t)2 * STAGGER) + STAGGER;
    char *larger = cuw_heap_alloc((CUW_LANES + 1) * stride);
    if (!larger)
        return false;
    for (uint32_t lane = 0; warp->local && lane < CUW_LANES; lane++)
        cuw_local_copy(grid, larger + lane * stride, cuw_local_of(warp, lane), warp->local_stride);
    cuw_local_free(grid, warp);
    warp->local = larger;
    warp->local_stride = stride;
    warp->defined_locals = (uint32_t *)(larger + CUW_LANES * stride);
    return true;
}

static void run_prologue(const cuw_running *outer, cuw_call_frame *frame) {
    const cuw_code *code = frame->code;
    cuw_running run; /* It is not zeroed, because it is large. */
    run.banks[0] = frame->slots;
    run.banks[1] = code->constants - 1;
    run.grid = outer->grid;
    run.warp = outer->warp;
    run.frame = frame;
    for (size_t i = 0; i < code->prologue_count; i++) {
        const cuw_op *op = &code->prologue[i];
        if (op->compute)
            cuw_compute_unscreened(&run, op, (cuw_slot *)(frame->slots + op->result));
        else
            op->step(&run, op, (cuw_slot *)(frame->slots + op->result));
    }
}

static cuw_call_frame *take_frame(const cuw_running *run, const cuw_code *code) {
    struct cuw_worker_cache *cache = cache_of(run->worker, code);
    cuw_call_frame *frame = cache->free_frames;
    if (frame) {
        CUW_ASSERT(frame->code == code && !frame->lanes);
        cache->free_frames = frame->caller;
    } else if ((frame =
                    aligned_alloc(_Alignof(cuw_call_frame), sizeof *frame + code->slot_bytes))) {
        *frame = (cuw_call_frame){.code = code};
        run_prologue(run, frame);
    }
    return frame;
}

/* Fills the frame's local variables. No data may be left from an earlier call, since it would vary
 * with the number of cores. Parameters are marked as defined, so that a warp can skip their shadow
 * until it follows undefined values. */
static void fill_locals(const cuw_running *run, const cuw_call_frame *frame) {
    const cuw_routine *routine = frame->code->routine;
    if (routine->variable_bytes)
        cuw_local_forget_defined(run->warp, frame->start, routine->variable_bytes);
    CUW_EACH_LANE (lane, routine->frame_bytes ? frame->lanes : 0) {
        char *start = cuw_local_of(run->warp, lane) + frame->start;
        wmemset((wchar_t *)start, (wchar_t)run->grid->launch->fill,
                routine->variable_bytes / sizeof(wchar_t));
        if (!cuw_grid_watches(run->grid, CUW_HAS_SHADOW))
            continue;
        cuw_shadow_set((uintptr_t)start, routine->variable_bytes,
                       cuw_grid_watches(run->grid, CUW_FOLLOWS_UNDEFINED));
        cuw_shadow_set((uintptr_t)start + routine->variable_bytes,
                       routine->frame_bytes - routine->variable_bytes, false);
    }
}

void cuw_local_fill(const cuw_running *run) {
    CUW_ASSERT(!run->frame->caller);
    run->warp->has_stale_locals = false;
    fill_locals(run, run->frame);
}

/* Returns a lower bound on the stack that the chain of calls takes on a GPU. It counts the
 * variables of the called functions, and the return address that each must save before it calls the
 * next. Saved registers and arguments are left out, since only ptxas knows them. */
static size_t least_stack_of(const cuw_call_frame *caller, const cuw_code *callee) {
    enum { RETURN_ADDRESS = 8 };
    if (!caller)
        return 0;
    return caller->least_stack + (caller->depth ? RETURN_ADDRESS : 0) +
           callee->routine->variable_bytes;
}

/* Tells whether the chain of calls would hold some function twice. */
static bool recurses(const cuw_call_frame *caller, const cuw_code *callee) {
    for (; caller; callee = caller->code, caller = caller->caller)
        for (const cuw_call_frame *outer = caller; outer; outer = outer->caller)
            if (outer->code == callee)
                return true;
    return false;
}

/* Stops the kernel and returns false if the call exceeds the stack limit. The limit applies only to
 * a kernel that recurses, since the device sizes the stack of any other kernel to fit. */
static bool keeps_stack_limit(cuw_running *run, const cuw_op *call, const cuw_code *code) {
    size_t limit = run->grid->launch->stack_limit;
    if (!limit || least_stack_of(run->frame, code) <= limit || !recurses(run->frame, code))
        return true;
    cuw_stop_kernel(run, call, CUW_STOP_STACK,
                    "recurses %u calls deep, and so outgrows the stack limit of %zu bytes; raise "
                    "that with cudaDeviceSetLimit(cudaLimitStackSize, ...)",
                    run->frame->depth + 1, limit);
    return false;
}

cuw_call_frame *cuw_frame_enter(cuw_running *run, const cuw_op *call, const cuw_code *code) {
    enum { LEAST_FRAME = 16 };
    cuw_call_frame *caller = run->frame;
    CUW_ASSERT(!call == !caller);
    CUW_ASSERT(run->lanes && (!caller || !(run->lanes & ~caller->lanes)));
    size_t start = caller ? cuw_round_up(caller->end, code->routine->alignment) : 0;
    size_t end = start + cuw_max(code->routine->frame_bytes, caller ? LEAST_FRAME : 0);
    if (end > CUW_MOST_STACK_BYTES) {
        cuw_stop_kernel(run, call, CUW_STOP_STACK,
                        "needs more than the %d KiB of stack that a GPU can give it",
                        CUW_MOST_STACK_BYTES >> 10);
        return NULL;
    }
    if (!keeps_stack_limit(run, call, code))
        return NULL;
    cuw_call_frame *frame =
        make_room(run->grid, run->warp, end) && cuw_windows_of(run->worker, code)
            ? take_frame(run, code)
            : NULL;
    if (!frame) {
        cuw_stop_kernel(run, call, CUW_STOP_NO_MEMORY,
                        "cannot go on, because the host is out of memory");
        return NULL;
    }
    *frame = (cuw_call_frame){caller,
                              call,
                              code,
                              run->lanes,
                              caller ? caller->depth + 1 : 0,
                              (uint32_t)start,
                              (uint32_t)end,
                              caller ? (caller->path + (uintptr_t)call) * 0x9e3779b97f4a7c15 : 0,
                              (uint32_t)least_stack_of(caller, code)};
    memset(frame->slots, 0, code->cleared_bytes);
    if (caller) {
        cuw_local_prepare(run);
        fill_locals(run, frame);
    } else {
        run->warp->has_stale_locals = code->routine->frame_bytes;
    }
    return frame;
}

cuw_call_frame *cuw_frame_leave(cuw_worker *worker, cuw_call_frame *frame, uint32_t lanes) {
    CUW_ASSERT(lanes && !(lanes & ~frame->lanes));
    cuw_call_frame *caller = frame->caller;
    if (!(frame->lanes &= ~lanes)) {
        struct cuw_worker_cache *cache = cache_of(worker, frame->code);
        if (frame->shadows)
            cuw_heap_free(frame->shadows);
        frame->caller = cache->free_frames;
        cache->free_frames = frame;
    }
    return caller;
}

void cuw_caches_free(cuw_worker *worker) {
    const cuw_program *program = worker->grid->launch->kernel->routine->program;
    size_t count = program->routine_count;
    for (struct cuw_worker_cache *cache = worker->caches; cache && cache < worker->caches + count;
         cache++) {
        for (cuw_call_frame *frame; (frame = cache->free_frames); free(frame))
            cache->free_frames = frame->caller;
        if (!cache->windows)
            continue;
        const cuw_code *code = program->routines[cache - worker->caches].code;
        for (size_t i = 0; i < code->window_count; i++)
            cuw_trace_pending_reads(worker->grid, &cache->windows[i].first);
        for (size_t i = 0; i < code->block_count; i++)
            if (cache->block_counts[i])
                code->block_counts[i] += cache->block_counts[i];
        cuw_heap_free(cache->windows);
    }
    for (cuw_window_table *table; (table = worker->more_windows); cuw_heap_free(table)) {
        for (size_t i = 0; i < table->count; i++)
            cuw_trace_pending_reads(worker->grid, &table->entries[i]);
        worker->more_windows = table->smaller;
    }
    cuw_heap_free(worker->caches);
}
