/* The calls that create, record, wait for and time events. */
#include "base/budget.h"
#include "driver/driver.h"
#include "driver/graphs/captures.h"

static void drop_reference(sim_event *event) {
    int left = --event->holders;
    CUW_ASSERT(left > 0 || (left == 0 && !event->object.handle));
    if (!left)
        cuw_heap_free(event);
}

static void reach_record(void *data) {
    sim_event *event = *(sim_event **)data;
    event->nanoseconds = cuw_nanoseconds();
    drop_reference(event);
}

PROVIDE(cuEventCreate)(CUevent *phEvent, unsigned Flags) {
    enum { ALL_FLAGS = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS };
    TRY(sim_need_context());
    NEED(phEvent && Flags <= ALL_FLAGS &&
         (!(Flags & CU_EVENT_INTERPROCESS) || Flags & CU_EVENT_DISABLE_TIMING));
    sim_event *made = sim_object_create(sizeof *made, CUW_SIM_EVENT, cuw_sim_current);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    made->flags = Flags;
    made->holders = 1;
    *phEvent = sim_handle(made);
    return CUDA_SUCCESS;
}

PROVIDE(cuEventDestroy_v2)(CUevent hEvent) {
    sim_event *event;
    TRY(SIM_FIND(EVENT, hEvent, &event));
    sim_capture_forget_event(hEvent);
    cuw_sim_handles_remove(&event->object);
    drop_reference(event);
    return CUDA_SUCCESS;
}
ALIAS(cuEventDestroy, cuEventDestroy_v2);

static CUresult check_same_context(const sim_event *event) {
    int device = event->object.context->device;
    if (event->object.context == cuw_sim_current)
        return CUDA_SUCCESS;
    return device == cuw_sim_device()
               ? sim_refuse_because(CUDA_ERROR_INVALID_HANDLE,
                                    "its event and its stream belong to different contexts")
               : sim_refuse_because(CUDA_ERROR_INVALID_HANDLE,
                                    "its event belongs to device %d, and its stream to device %d",
                                    device, cuw_sim_device());
}

PROVIDE(cuEventRecordWithFlags)(CUevent hEvent, CUstream hStream, unsigned flags) {
    sim_event *event;
    TRY(SIM_FIND(EVENT, hEvent, &event));
    TRY(sim_enter_stream(&hStream));
    TRY(check_same_context(event));
    NEED(flags <= CU_EVENT_RECORD_EXTERNAL);
    if (sim_is_captured(hStream))
        return sim_capture_record(hStream, hEvent, flags);
    if (flags)
        return CUDA_ERROR_ILLEGAL_STATE;
    sim_capture_forget_event(hEvent);
    event->holders++;
    cuw_result status = cuw_queues_add(hStream, reach_record, &event, sizeof(sim_event *), NULL);
    event->holders -= status != CUW_RESULT_OK;
    event->work = cuw_queues_of_stream(hStream);
    event->is_recorded = true;
    return (CUresult)status;
}

PROVIDE(cuEventRecord)(CUevent hEvent, CUstream hStream) {
    return sim_cuEventRecordWithFlags(hEvent, hStream, 0);
}

PROVIDE(cuStreamWaitEvent)(CUstream hStream, CUevent hEvent, unsigned Flags) {
    const sim_event *event;
    TRY(SIM_FIND(EVENT, hEvent, &event));
    TRY(sim_enter_stream(&hStream));
    NEED(Flags <= CU_EVENT_WAIT_EXTERNAL);
    if (sim_is_captured(hStream) || sim_event_is_captured(hEvent))
        return sim_capture_wait(hStream, event, Flags);
    if (Flags)
        return CUDA_ERROR_ILLEGAL_STATE;
    return (CUresult)cuw_queues_add_wait(hStream, event->work);
}

/* Makes the event's context current for this call, checks for conflicts with captures, and sets the
 * work to wait for. */
static CUresult begin_wait(CUevent handle, cuw_sim_work *work) {
    const sim_event *event;
    TRY(SIM_FIND(EVENT, handle, &event));
    sim_use_context_for_call(event->object.context);
    TRY(sim_capture_check_event(handle));
    *work = event->work;
    return sim_capture_check_unsafe();
}

PROVIDE(cuEventSynchronize)(CUevent hEvent) {
    cuw_sim_work work;
    TRY(begin_wait(hEvent, &work));
    return sim_await(work);
}

PROVIDE(cuEventQuery)(CUevent hEvent) {
    cuw_sim_work work;
    TRY(begin_wait(hEvent, &work));
    return sim_poll(work);
}

static CUresult read_time(CUevent handle, uint64_t *nanoseconds) {
    const sim_event *event;
    TRY(SIM_FIND(EVENT, handle, &event));
    if (!event->is_recorded || event->flags & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!cuw_queues_poll(event->work))
        return CUDA_ERROR_NOT_READY;
    *nanoseconds = event->nanoseconds;
    return CUDA_SUCCESS;
}

PROVIDE_UNDECLARED(cuEventElapsedTime_v2, float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    const sim_event *start, *end;
    uint64_t from, to;
    TRY(SIM_FIND(EVENT, hStart, &start));
    TRY(SIM_FIND(EVENT, hEnd, &end));
    NEED(pMilliseconds);
    if (start->object.context != end->object.context)
        return sim_refuse_because(CUDA_ERROR_INVALID_HANDLE,
                                  "its events belong to different contexts, on devices %d and %d",
                                  start->object.context->device, end->object.context->device);
    sim_use_context_for_call(end->object.context);
    TRY(read_time(hStart, &from));
    TRY(read_time(hEnd, &to));
    *pMilliseconds = (float)((double)(int64_t)(to - from) / 1e6);
    return sim_await(end->work);
}
ALIAS(cuEventElapsedTime, cuEventElapsedTime_v2);
