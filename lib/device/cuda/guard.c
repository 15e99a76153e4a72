#include "device/cuda/guard.h"
#include "base/heap.h"
#include "device/cuda/context.h"
#include <sched.h>

/* Also clears the verdict for its next use. */
static cuw_damage decode(cuw_verdict_of_job *verdict, uintptr_t start, uint32_t word) {
    cuw_verdict_of_job seen = *verdict;
    if (!seen.end)
        return (cuw_damage){0};
    *verdict = (cuw_verdict_of_job){0};
    uint32_t found = (uint32_t)~seen.first;
    uintptr_t first =
        (start / 4 + (~seen.first >> 32)) * 4 + (unsigned)__builtin_ctz(found ^ word) / 8;
    return (cuw_damage){first, start + seen.end - 1, found};
}

static CUresult launch(const cuw_context *context, cuw_stream stream, const cuw_job *jobs,
                       size_t count, cuw_patrol_flags *flags, cuw_verdict_of_job *verdicts) {
    enum { MOST_BLOCKS = 4096, BYTES_PER_BLOCK = CUW_PATROL_THREADS * 64 };
    cuw_job carried[CUW_TICKET_JOBS], *sent = context->mailbox->jobs;
    int form = (count > CUW_FEW_JOBS) + (count > CUW_TICKET_JOBS);
    memcpy(form == 2 ? sent : carried, jobs, count * sizeof *jobs);
    size_t longest = 1, rows = cuw_max(count, 1);
    for (size_t i = 0; i < count; i++)
        longest = cuw_max(longest, jobs[i].bytes);
    size_t columns = cuw_min((longest - 1) / BYTES_PER_BLOCK, (MOST_BLOCKS - 1) / rows) + 1;
    void *arguments[] = {form == 2 ? (void *)&sent : carried, &(unsigned){(unsigned)count}, &flags,
                         &verdicts};
    return cuw_driver.cuLaunchKernel(context->patrols.forms[form], (unsigned)columns,
                                     (unsigned)rows, 1, CUW_PATROL_THREADS, 1, 1, 0, stream,
                                     arguments, NULL);
}

static CUresult patrol_now(const cuw_context *context, const cuw_job *jobs, size_t count) {
    cuw_mailbox *mailbox = context->mailbox;
    mailbox->flags.damaged = 0;
    CUresult error =
        launch(context, context->stream, jobs, count, &mailbox->flags, mailbox->verdicts);
    return error ? error : cuw_driver.cuStreamSynchronize(context->stream);
}

cuw_result cuw_cuda_patrol(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_damage *damage) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    cuw_mailbox *mailbox = visit.context->mailbox;
    CUresult error = patrol_now(visit.context, jobs, count);
    for (size_t i = 0; !error && mailbox->flags.damaged && i < count; i++)
        damage[i] = decode(&mailbox->verdicts[i], jobs[i].start, jobs[i].word);
    cuw_context_leave(&visit);
    return (cuw_result)error;
}

static cuw_ticket *take_ticket(cuw_context *context) {
    cuw_ticket *ticket = context->free_tickets;
    if (ticket) {
        context->free_tickets = ticket->next;
        return ticket;
    }
    ticket = context->tickets < CUW_TICKETS ? cuw_heap_alloc(sizeof *ticket) : NULL;
    if (!ticket || cuw_driver.cuEventCreate(&ticket->event, CU_EVENT_DISABLE_TIMING)) {
        free(ticket);
        return NULL;
    }
    ticket->context = context->number;
    ticket->slot = &context->mailbox->slots[context->tickets++];
    memset(ticket->slot, 0, sizeof *ticket->slot);
    return ticket;
}

static CUresult send_patrol(const cuw_context *context, cuw_ticket *ticket, cudaStream_t stream,
                            const cuw_ticket *after, const cuw_job *jobs) {
    cuw_slot *slot = ticket->slot;
    slot->flags = (cuw_patrol_flags){0};
    CUresult error = after ? cuw_driver.cuStreamWaitEvent(stream, after->event, 0) : CUDA_SUCCESS;
    if (!error)
        error = launch(context, stream, jobs, ticket->count, &slot->flags, slot->verdicts);
    return error ? error : cuw_driver.cuEventRecord(ticket->event, stream);
}

static unsigned blocks_of_glance(const cuw_ticket *ticket) {
    return (unsigned)(cuw_max(ticket->count, 1) - 1) / CUW_GLANCE_WARPS + 1;
}

static CUresult send_glance(const cuw_context *context, cuw_ticket *ticket, cudaStream_t stream,
                            const cuw_job *jobs) {
    cuw_glance glance = {.word = ticket->count ? jobs->word : 0};
    for (size_t i = 0; i < ticket->count; i++) {
        glance.starts[i] = jobs[i].start;
        glance.bytes[i] = (uint16_t)jobs[i].bytes;
    }
    void *ends = ticket->slot->ends, *verdicts = ticket->slot->verdicts;
    memset(ends, 0, sizeof ticket->slot->ends);
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {
        blocks_of_glance(ticket),     1, 1, CUW_GLANCE_WARPS * 32, 1, 1, 0, stream, &overlap,
        context->patrols.glance_waits};
    return cuw_driver.cuLaunchKernelEx(&config, context->patrols.glance,
                                       (void *[]){&glance, &ends, &verdicts}, NULL);
}

static cuw_result send(uint32_t context, cuw_stream stream, bool is_glance, const cuw_ticket *after,
                       const cuw_job *jobs, size_t count, cuw_ticket **sent) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    cuw_ticket *ticket = *sent = take_ticket(visit.context);
    result = CUW_RESULT_NO_MEMORY;
    if (ticket) {
        ticket->is_glance = is_glance;
        ticket->count = count;
        for (size_t i = 0; i < count; i++) {
            ticket->jobs[i].start = jobs[i].start;
            ticket->jobs[i].word = jobs[i].word;
        }
        result = (cuw_result)(is_glance ? send_glance(visit.context, ticket, stream, jobs)
                                        : send_patrol(visit.context, ticket, stream, after, jobs));
        if (result)
            LL_PREPEND(visit.context->free_tickets, ticket);
    }
    cuw_context_leave(&visit);
    return result;
}

cuw_result cuw_cuda_patrol_later(uint32_t context, cuw_stream stream, const cuw_ticket *after,
                                 const cuw_job *jobs, size_t count, cuw_ticket **ticket) {
    return send(context, stream, false, after, jobs, count, ticket);
}

cuw_result cuw_cuda_glance_later(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                 size_t count, cuw_ticket **ticket) {
    return send(context, stream, true, NULL, jobs, count, ticket);
}

static cuw_result await_patrol(const cuw_ticket *ticket, bool wait, bool *damaged) {
    cuw_result result = (cuw_result)(wait ? cuw_driver.cuEventSynchronize(ticket->event)
                                          : cuw_driver.cuEventQuery(ticket->event));
    *damaged = ticket->slot->flags.damaged;
    bool fault_came_later = cuw_result_is_fault(result) && ticket->slot->flags.started;
    return fault_came_later ? CUW_RESULT_OK : result;
}

static bool has_ended(const cuw_ticket *glance, bool *damaged) {
    for (unsigned i = 0; i < blocks_of_glance(glance); i++) {
        unsigned end = glance->slot->ends[i];
        if (!end)
            return false;
        *damaged |= end == CUW_GLANCE_DAMAGED;
    }
    return true;
}

/* After a fault a glance never ends. Our own stream tells of that like any other of the context,
 * and surely so once it has been given work. */
static cuw_result await_glance(const cuw_context *context, const cuw_ticket *ticket, bool wait,
                               bool *damaged) {
    enum { POLLS_TO_A_PROBE = 4096 };
    for (unsigned polls = 1; !has_ended(ticket, damaged); polls++) {
        cuw_result result =
            (cuw_result)(polls % POLLS_TO_A_PROBE ? cuw_driver.cuStreamQuery(context->stream)
                                                  : patrol_now(context, &(cuw_job){0}, 0));
        if (result && result != CUW_RESULT_NOT_READY)
            return has_ended(ticket, damaged) ? CUW_RESULT_OK : result;
        if (!wait)
            return CUW_RESULT_NOT_READY;
        sched_yield();
    }
    return CUW_RESULT_OK;
}

cuw_result cuw_cuda_collect(cuw_ticket *ticket, bool wait, cuw_damage *damage) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(ticket->context, &visit);
    if (result) {
        free(ticket);
        return result;
    }
    bool damaged = false;
    result = ticket->is_glance ? await_glance(visit.context, ticket, wait, &damaged)
                               : await_patrol(ticket, wait, &damaged);
    for (size_t i = 0; !result && damaged && i < ticket->count; i++)
        damage[i] = decode(&ticket->slot->verdicts[i], ticket->jobs[i].start, ticket->jobs[i].word);
    if (result != CUW_RESULT_NOT_READY)
        LL_PREPEND(visit.context->free_tickets, ticket);
    cuw_context_leave(&visit);
    return result;
}
