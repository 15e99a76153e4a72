/* Implements cuw_guard_table on a GPU.
 *
 * A check is one kernel launch that fills or verifies a list of ranges, and writes what it finds to
 * the context's mailbox in pinned memory. A check that is queued in the program's stream owns a
 * slot of the mailbox until it is collected. The kernel marks the slot when it finishes, and the
 * host polls that mark instead of recording an event. */
#include "device/cuda/guard.h"
#include "base/heap.h"
#include "device/cuda/context.h"
#include "device/cuda/fence.h"
#include "device/guard.h"
#include <sched.h>

/* Converts a job's verdict to a cuw_corruption, and clears the verdict for its next use. */
static cuw_corruption decode(cuw_job_result *verdict, uintptr_t start, uint32_t word) {
    cuw_job_result seen = *verdict;
    if (!seen.end)
        return (cuw_corruption){0};
    *verdict = (cuw_job_result){0};
    uint32_t found = (uint32_t)((~seen.first[0] & 0xffff) | (~seen.first[1] & 0xffff) << 16);
    uintptr_t first =
        (start / 4 + (~seen.first[0] >> 16)) * 4 + (unsigned)__builtin_ctz(found ^ word) / 8;
    return (cuw_corruption){first, start + seen.end - 1, found};
}

static CUresult launch(const cuw_context *context, cuw_stream stream, const cuw_job *jobs,
                       size_t count, cuw_check_flags *flags, cuw_job_result *verdicts,
                       cuw_check_ticket ticket) {
    enum { MOST_BLOCKS = 4096, BYTES_PER_BLOCK = CUW_CHECK_THREADS * 64 };
    cuw_job carried[CUW_QUEUED_JOBS], *sent = context->mailbox->jobs;
    int form = (count > CUW_FEW_JOBS) + (count > CUW_QUEUED_JOBS);
    memcpy(form == 2 ? sent : carried, jobs, count * sizeof *jobs);
    size_t longest = 1, rows = cuw_max(count, 1);
    for (size_t i = 0; i < count; i++)
        longest = cuw_max(longest, jobs[i].bytes);
    size_t columns = cuw_min((longest - 1) / BYTES_PER_BLOCK, (MOST_BLOCKS - 1) / rows) + 1;
    void *arguments[] = {form == 2 ? (void *)&sent : carried, &(unsigned){(unsigned)count}, &flags,
                         &verdicts, &ticket};
    return cuw_driver.cuLaunchKernel(context->kernels.forms[form], (unsigned)columns,
                                     (unsigned)rows, 1, CUW_CHECK_THREADS, 1, 1, 0, stream,
                                     arguments, NULL);
}

static CUresult check_now(const cuw_context *context, const cuw_job *jobs, size_t count) {
    cuw_mailbox *mailbox = context->mailbox;
    mailbox->flags.corrupt = 0;
    CUresult error = launch(context, context->stream, jobs, count, &mailbox->flags,
                            mailbox->verdicts, (cuw_check_ticket){CUW_PENDING_CHECKS});
    return error ? error : cuw_driver.cuStreamSynchronize(context->stream);
}

static cuw_result run_jobs(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_corruption *corruption) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    cuw_mailbox *mailbox = visit.context->mailbox;
    CUresult error = check_now(visit.context, jobs, count);
    for (size_t i = 0; !error && mailbox->flags.corrupt && i < count; i++)
        corruption[i] = decode(&mailbox->verdicts[i], jobs[i].start, jobs[i].word);
    cuw_context_leave(&visit);
    return (cuw_result)error;
}

static cuw_pending_check *take_check(cuw_context *context) {
    cuw_pending_check *check = context->free_checks;
    if (check) {
        context->free_checks = check->next;
        return check;
    }
    check = context->checks < CUW_PENDING_CHECKS ? cuw_heap_alloc(sizeof *check) : NULL;
    if (!check)
        return NULL;
    check->ticket.slot = (unsigned)context->checks;
    check->context = context->number;
    check->slot = &context->mailbox->slots[context->checks++];
    memset(check->slot, 0, sizeof *check->slot);
    return check;
}

static uint64_t stream_id(cuw_stream stream) {
    unsigned long long id = 0;
    cuw_driver.cuStreamGetId(stream, &id);
    return id;
}

static CUresult send_check(const cuw_context *context, cuw_pending_check *check,
                           cudaStream_t stream, const cuw_pending_check *after,
                           const cuw_job *jobs) {
    cuw_slot *slot = check->slot;
    slot->flags.corrupt = 0;
    check->ticket.turn++;
    check->stream_id = stream_id(stream);
    CUresult error =
        after && after->stream_id != check->stream_id
            ? cuw_driver.cuStreamWaitValue32(stream, (uintptr_t)&after->slot->flags.ended,
                                             after->ticket.turn, CU_STREAM_WAIT_VALUE_GEQ)
            : CUDA_SUCCESS;
    return error ? error
                 : launch(context, stream, jobs, check->count, &slot->flags, slot->verdicts,
                          check->ticket);
}

static unsigned blocks_of_quick(const cuw_pending_check *check) {
    return (unsigned)(cuw_max(check->count, 1) - 1) / CUW_QUICK_WARPS + 1;
}

static CUresult send_quick(const cuw_context *context, cuw_pending_check *check,
                           cudaStream_t stream, const cuw_job *jobs) {
    cuw_quick_jobs quick = {.word = check->count ? jobs->word : 0};
    for (size_t i = 0; i < check->count; i++) {
        quick.starts[i] = jobs[i].start;
        quick.bytes[i] = (uint16_t)jobs[i].bytes;
    }
    void *ends = check->slot->ends, *verdicts = check->slot->verdicts;
    memset(ends, 0, sizeof check->slot->ends);
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {
        blocks_of_quick(check),      1, 1, CUW_QUICK_WARPS * 32, 1, 1, 0, stream, &overlap,
        context->kernels.quick_waits};
    return cuw_driver.cuLaunchKernelEx(&config, context->kernels.quick,
                                       (void *[]){&quick, &ends, &verdicts}, NULL);
}

static cuw_result send(uint32_t context, cuw_stream stream, bool is_quick,
                       const cuw_pending_check *after, const cuw_job *jobs, size_t count,
                       cuw_pending_check **sent) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    cuw_pending_check *check = *sent = take_check(visit.context);
    result = CUW_RESULT_NO_MEMORY;
    if (check) {
        check->is_quick = is_quick;
        check->count = count;
        for (size_t i = 0; i < count; i++) {
            check->jobs[i].start = jobs[i].start;
            check->jobs[i].word = jobs[i].word;
        }
        result = (cuw_result)(is_quick ? send_quick(visit.context, check, stream, jobs)
                                       : send_check(visit.context, check, stream, after, jobs));
        if (result)
            LL_PREPEND(visit.context->free_checks, check);
    }
    cuw_context_leave(&visit);
    return result;
}

static cuw_result queue_check(uint32_t context, cuw_stream stream, const cuw_pending_check *after,
                              const cuw_job *jobs, size_t count, cuw_pending_check **check) {
    return send(context, stream, false, after, jobs, count, check);
}

static cuw_result queue_quick_check(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                    size_t count, cuw_pending_check **check) {
    return send(context, stream, true, NULL, jobs, count, check);
}

static bool has_ended(const cuw_pending_check *check, bool *corrupt) {
    if (!check->is_quick) {
        if (__atomic_load_n(&check->slot->flags.ended, __ATOMIC_ACQUIRE) != check->ticket.turn)
            return false;
        *corrupt = check->slot->flags.corrupt;
        return true;
    }
    for (unsigned i = 0; i < blocks_of_quick(check); i++) {
        unsigned end = check->slot->ends[i];
        if (!end)
            return false;
        *corrupt |= end == CUW_QUICK_CORRUPT;
    }
    return true;
}

/* After a kernel fault, the check never finishes, so this also polls our own stream. Like any
 * stream of the context it returns the fault, but reliably only once it has been given work. So an
 * empty check is launched there now and then. */
static cuw_result await_check(const cuw_context *context, const cuw_pending_check *check, bool wait,
                              bool *corrupt) {
    enum { POLLS_TO_A_PROBE = 4096 };
    for (unsigned polls = 1; !has_ended(check, corrupt); polls++) {
        cuw_result result =
            (cuw_result)(polls % POLLS_TO_A_PROBE ? cuw_driver.cuStreamQuery(context->stream)
                                                  : check_now(context, &(cuw_job){0}, 0));
        if (result && result != CUW_RESULT_NOT_READY)
            return has_ended(check, corrupt) ? CUW_RESULT_OK : result;
        if (!wait)
            return CUW_RESULT_NOT_READY;
        sched_yield();
    }
    return CUW_RESULT_OK;
}

static cuw_result collect(cuw_pending_check *check, bool wait, cuw_corruption *corruption) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(check->context, &visit);
    if (result) {
        cuw_heap_free(check);
        return result;
    }
    bool corrupt = false;
    result = await_check(visit.context, check, wait, &corrupt);
    for (size_t i = 0; !result && corrupt && i < check->count; i++)
        corruption[i] =
            decode(&check->slot->verdicts[i], check->jobs[i].start, check->jobs[i].word);
    if (result != CUW_RESULT_NOT_READY)
        LL_PREPEND(visit.context->free_checks, check);
    cuw_context_leave(&visit);
    return result;
}

static size_t footprint(size_t bytes) {
    if (bytes > CUW_GRANULE / 2)
        return cuw_round_up(bytes, CUW_GRANULE);
    return bytes ? CUW_GRANULE / (CUW_GRANULE / cuw_round_up(bytes, CUW_PACKING)) : 0;
}

static cuw_result discard(uint32_t context, const cuw_memory *memory, void *ptr) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    CUdeviceptr address = (uintptr_t)ptr;
    if (result) /* A stream-ordered block outlives its context. */
        return memory->ordered ? (cuw_result)cuw_driver.cuMemFree(address) : result;
    result =
        (cuw_result)(memory->ordered ? cuw_driver.cuMemFreeAsync(address, visit.context->stream)
                     : memory->space == CUW_SPACE_PINNED ? cuw_driver.cuMemFreeHost(ptr)
                                                         : cuw_driver.cuMemFree(address));
    cuw_context_leave(&visit);
    return result;
}

static uintptr_t current_pool(int device) {
    CUmemoryPool pool;
    return cuw_driver.cuDeviceGetMemPool(&pool, device) ? 0 : (uintptr_t)pool;
}

/* Frees a dummy allocation. cudaDeviceSynchronize would wait as well, but it invalidates any
 * capture in progress, even one whose mode allows a free. */
static cuw_result wait_like_free(uint32_t context) {
    cuw_visit visit;
    CUdeviceptr dummy = 0;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    result = (cuw_result)cuw_driver.cuMemAlloc(&dummy, 1);
    CUstreamCaptureMode mode = visit.mode;
    cuw_driver.cuThreadExchangeStreamCaptureMode(&mode);
    result = result ? result : (cuw_result)cuw_driver.cuMemFree(dummy);
    cuw_driver.cuThreadExchangeStreamCaptureMode(&mode);
    if (result && dummy)
        cuw_driver.cuMemFree(dummy);
    cuw_context_leave(&visit);
    return result;
}

static void *reserve(uint32_t context, size_t bytes) {
    cuw_visit visit;
    CUdeviceptr address = 0;
    if (cuw_context_enter(context, &visit))
        return NULL;
    bool failed = cuw_driver.cuMemAlloc(&address, bytes) ||
                  cuw_driver.cuMemsetD8Async(address, 0, bytes, visit.context->stream) ||
                  cuw_driver.cuStreamSynchronize(visit.context->stream);
    cuw_context_leave(&visit);
    return failed ? NULL : (void *)(uintptr_t)address;
}

static uintptr_t share(uint32_t context, void *pages, size_t bytes) {
    cuw_visit visit;
    CUdeviceptr address = 0;
    if (cuw_context_enter(context, &visit))
        return 0;
    if (!cuw_driver.cuMemHostRegister(pages, bytes, CU_MEMHOSTREGISTER_DEVICEMAP))
        cuw_driver.cuMemHostGetDevicePointer(&address, pages, 0);
    cuw_context_leave(&visit);
    return address;
}

static cuw_result copy_now(uint32_t context, void *to, const void *from, size_t bytes) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    CUresult error =
        cuw_driver.cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, bytes, visit.context->stream);
    error = error ? error : cuw_driver.cuStreamSynchronize(visit.context->stream);
    cuw_context_leave(&visit);
    return (cuw_result)error;
}

/* Copies in small pieces, because the driver embeds a small copy from pageable memory in the
 * stream's commands and does not wait for the stream. */
static cuw_result upload(cuw_stream stream, void *to, const void *from, size_t bytes) {
    enum { PIECE = 32 << 10 };
    CUresult error = CUDA_SUCCESS;
    for (size_t at = 0; at < bytes && !error; at += PIECE)
        error = cuw_driver.cuMemcpyAsync((uintptr_t)to + at, (uintptr_t)from + at,
                                         cuw_min(PIECE, bytes - at), stream);
    return (cuw_result)error;
}

const cuw_guard_table cuw_cuda_guard = {
    .granule = CUW_GRANULE,
    .footprint = footprint,
    .discard = discard,
    .current_pool = current_pool,
    .wait_like_free = wait_like_free,
    .await_all_work = cuw_context_await_all,
    .run_jobs = run_jobs,
    .queue_check = queue_check,
    .queue_quick_check = queue_quick_check,
    .collect = collect,
    .fence_map = cuw_cuda_fence_map,
    .fence_unmap = cuw_cuda_fence_unmap,
    .fence_release = cuw_cuda_fence_release,
    .reserve = reserve,
    .share = share,
    .copy_now = copy_now,
    .upload = upload,
    .stream_id = stream_id,
};
