/* The registers and the local memory of calls. */
#include "base/heap.h"
#include "ptx/execute/machine.h"
#include <wchar.h>

static struct cuw_worker_cache *cache_of(const cuw_worker *worker, const cuw_code *code) {
    return &worker->caches[code->index];
}

cuw_cached_window *cuw_windows_of(cuw_worker *worker, const cuw_code *code) {
    struct cuw_worker_cache *cache = cache_of(worker, code);
    if (!cache->windows)
        cache->windows = cuw_heap_alloc((code->window_count + 1) * sizeof *cache->windows);
    return cache->windows;
}

/* Addresses in local memory are offsets, so it can move. */
static bool make_room(cuw_warp *warp, size_t bytes) {
    enum { STAGGER = 16 }; /* so that the lanes do not all use one set of the cache */
    if (bytes <= warp->local_stride)
        return true;
    size_t stride =
        cuw_round_up(cuw_max(bytes, 2 * warp->local_stride), (size_t)2 * STAGGER) + STAGGER;
    char *larger = cuw_heap_alloc(CUW_LANES * stride);
    if (!larger)
        return false;
    for (uint32_t lane = 0; warp->local && lane < CUW_LANES; lane++)
        memcpy(larger + lane * stride, cuw_local_of(warp, lane), warp->local_stride);
    cuw_heap_free(warp->local);
    warp->local = larger;
    warp->local_stride = stride;
    return true;
}

static cuw_call_frame *take_frame(cuw_worker *worker, const cuw_code *code) {
    struct cuw_worker_cache *cache = cache_of(worker, code);
    cuw_call_frame *frame = cache->free_frames;
    if (frame)
        cache->free_frames = frame->caller;
    return frame ? frame
                 : aligned_alloc(_Alignof(cuw_call_frame), sizeof *frame + code->slot_bytes);
}

/* Nothing is left of an earlier call, which would differ with the number of cores. */
static void clear(const cuw_running *run, cuw_call_frame *frame) {
    size_t words = frame->code->routine->variable_bytes / sizeof(wchar_t);
    memset(frame->slots, 0, frame->code->lasting_bytes);
    CUW_EACH_LANE (lane, words ? frame->lanes : 0)
        wmemset((wchar_t *)(cuw_local_of(run->warp, lane) + frame->start),
                (wchar_t)run->grid->launch->fill, words);
}

cuw_call_frame *cuw_frame_enter(cuw_running *run, const cuw_op *call, const cuw_code *code) {
    enum { LEAST_FRAME = 16 };
    cuw_call_frame *caller = run->frame;
    size_t start = caller ? cuw_round_up(caller->end, code->routine->alignment) : 0;
    size_t end = start + cuw_max(code->routine->frame_bytes, caller ? LEAST_FRAME : 0);
    if (end > CUW_MOST_STACK_BYTES) {
        cuw_stop_kernel(run, call, CUW_STOP_STACK,
                        "needs more than the %d KiB of stack that a GPU can give it",
                        CUW_MOST_STACK_BYTES >> 10);
        return NULL;
    }
    cuw_call_frame *frame = make_room(run->warp, end) && cuw_windows_of(run->worker, code)
                                ? take_frame(run->worker, code)
                                : NULL;
    if (!frame) {
        cuw_stop_kernel(run, call, CUW_STOP_NO_MEMORY, "finds the host out of memory");
        return NULL;
    }
    *frame = (cuw_call_frame){
        caller,          call,         code, run->lanes, caller ? caller->depth + 1 : 0,
        (uint32_t)start, (uint32_t)end};
    clear(run, frame);
    return frame;
}

cuw_call_frame *cuw_frame_leave(cuw_worker *worker, cuw_call_frame *frame, uint32_t lanes) {
    cuw_call_frame *caller = frame->caller;
    if (!(frame->lanes &= ~lanes)) {
        struct cuw_worker_cache *cache = cache_of(worker, frame->code);
        frame->caller = cache->free_frames;
        cache->free_frames = frame;
    }
    return caller;
}

void cuw_caches_free(cuw_worker *worker) {
    size_t count = worker->grid->launch->kernel->routine->program->routine_count;
    for (struct cuw_worker_cache *cache = worker->caches; cache && cache < worker->caches + count;
         cache++) {
        for (cuw_call_frame *frame; (frame = cache->free_frames); free(frame))
            cache->free_frames = frame->caller;
        if (cache->windows)
            cuw_heap_free(cache->windows);
    }
    cuw_heap_free(worker->caches);
}
