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

cuw_result cuw_cuda_patrol(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_damage *damage) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    cuw_mailbox *mailbox = visit.context->mailbox;
    const cuw_job *sent =
        count > CUW_TICKET_JOBS ? memcpy(mailbox->jobs, jobs, count * sizeof *jobs) : jobs;
    mailbox->flags.damaged = 0;
    cudaError_t error =
        cuw_launch_patrol(sent, count, &mailbox->flags, mailbox->verdicts, visit.context->stream);
    error = error ? error : cudaStreamSynchronize(visit.context->stream);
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
    if (!ticket || cudaEventCreateWithFlags(&ticket->event, cudaEventDisableTiming)) {
        free(ticket);
        return NULL;
    }
    ticket->context = context->number;
    ticket->slot = &context->mailbox->slots[context->tickets++];
    memset(ticket->slot, 0, sizeof *ticket->slot);
    return ticket;
}

static cudaError_t send(cuw_ticket *ticket, cudaStream_t stream, const cuw_ticket *after,
                        const cuw_job *jobs, size_t count) {
    ticket->count = count;
    ticket->slot->flags = (cuw_patrol_flags){0};
    for (size_t i = 0; i < count; i++) {
        ticket->jobs[i].start = jobs[i].start;
        ticket->jobs[i].word = jobs[i].word;
    }
    cudaError_t error = after ? cudaStreamWaitEvent(stream, after->event, 0) : cudaSuccess;
    if (!error)
        error =
            cuw_launch_patrol(jobs, count, &ticket->slot->flags, ticket->slot->verdicts, stream);
    return error ? error : cudaEventRecord(ticket->event, stream);
}

cuw_result cuw_cuda_patrol_later(uint32_t context, cuw_stream stream, const cuw_ticket *after,
                                 const cuw_job *jobs, size_t count, cuw_ticket **ticket) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    *ticket = take_ticket(visit.context);
    result = *ticket ? (cuw_result)send(*ticket, stream, after, jobs, count) : CUW_RESULT_NO_MEMORY;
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
    result =
        (cuw_result)(wait ? cudaEventSynchronize(ticket->event) : cudaEventQuery(ticket->event));
    if (cuw_result_is_fault(result) && slot->flags.started)
        result = CUW_RESULT_OK; /* the fault came later */
    for (size_t i = 0; !result && slot->flags.damaged && i < ticket->count; i++)
        damage[i] = decode(&slot->verdicts[i], ticket->jobs[i].start, ticket->jobs[i].word);
    if (result != CUW_RESULT_NOT_READY)
        LL_PREPEND(visit.context->free_tickets, ticket);
    cuw_context_leave(&visit);
    return result;
}
