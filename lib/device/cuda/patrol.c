#include "device/cuda/patrol.h"
#include "base/heap.h"
#include "device/cuda/context.h"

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
    return cuw_driver.cuLaunchKernel(context->patrols[form], (unsigned)columns, (unsigned)rows, 1,
                                     CUW_PATROL_THREADS, 1, 1, 0, stream, arguments, NULL);
}

cuw_result cuw_cuda_patrol(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_damage *damage) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    cuw_mailbox *mailbox = visit.context->mailbox;
    mailbox->flags.damaged = 0;
    CUresult error = launch(visit.context, visit.context->stream, jobs, count, &mailbox->flags,
                            mailbox->verdicts);
    error = error ? error : cuw_driver.cuStreamSynchronize(visit.context->stream);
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

static CUresult send(const cuw_context *context, cuw_ticket *ticket, cudaStream_t stream,
                     const cuw_ticket *after, const cuw_job *jobs, size_t count) {
    ticket->count = count;
    ticket->slot->flags = (cuw_patrol_flags){0};
    for (size_t i = 0; i < count; i++) {
        ticket->jobs[i].start = jobs[i].start;
        ticket->jobs[i].word = jobs[i].word;
    }
    CUresult error = after ? cuw_driver.cuStreamWaitEvent(stream, after->event, 0) : CUDA_SUCCESS;
    if (!error)
        error = launch(context, stream, jobs, count, &ticket->slot->flags, ticket->slot->verdicts);
    return error ? error : cuw_driver.cuEventRecord(ticket->event, stream);
}

cuw_result cuw_cuda_patrol_later(uint32_t context, cuw_stream stream, const cuw_ticket *after,
                                 const cuw_job *jobs, size_t count, cuw_ticket **ticket) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    *ticket = take_ticket(visit.context);
    result = *ticket ? (cuw_result)send(visit.context, *ticket, stream, after, jobs, count)
                     : CUW_RESULT_NO_MEMORY;
    if (result && *ticket)
        LL_PREPEND(visit.context->free_tickets, *ticket);
    cuw_context_leave(&visit);
    return result;
}

cuw_result cuw_cuda_collect(cuw_ticket *ticket, bool wait, cuw_damage *damage) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(ticket->context, &visit);
    if (result) {
        free(ticket);
        return result;
    }
    cuw_slot *slot = ticket->slot;
    result = (cuw_result)(wait ? cuw_driver.cuEventSynchronize(ticket->event)
                               : cuw_driver.cuEventQuery(ticket->event));
    if (cuw_result_is_fault(result) && slot->flags.started)
        result = CUW_RESULT_OK; /* the fault came later */
    for (size_t i = 0; !result && slot->flags.damaged && i < ticket->count; i++)
        damage[i] = decode(&slot->verdicts[i], ticket->jobs[i].start, ticket->jobs[i].word);
    if (result != CUW_RESULT_NOT_READY)
        LL_PREPEND(visit.context->free_tickets, ticket);
    cuw_context_leave(&visit);
    return result;
}
