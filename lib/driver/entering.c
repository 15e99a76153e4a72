/* The steps with which most calls begin and end: finding the context and stream, and waiting. */
#include "device/sim/kernels/kernels.h"
#include "driver/driver.h"

CUresult sim_need_active_context(void) {
    return !cuw_sim_current           ? CUDA_ERROR_INVALID_CONTEXT
           : !cuw_sim_current->number ? CUDA_ERROR_CONTEXT_IS_DESTROYED
                                      : CUDA_SUCCESS;
}

CUresult sim_need_context(void) {
    TRY(sim_need_active_context());
    return (CUresult)cuw_sim_failure();
}

CUresult sim_enter_stream(CUstream *stream) {
    const cuw_sim_stream *found;
    *stream = cuw_stream_resolve(*stream, sim_is_per_thread());
    if (*stream > CU_STREAM_PER_THREAD) {
        TRY(SIM_FIND(STREAM, *stream, &found));
        sim_use_context_for_call(found->object.context);
    }
    return sim_need_context();
}

CUresult sim_await(cuw_sim_work work) {
    sim_unlock();
    cuw_queues_await(work);
    cuw_result status = cuw_sim_finish_wait();
    sim_lock();
    return (CUresult)status;
}

CUresult sim_poll(cuw_sim_work work) {
    return cuw_queues_poll(work) ? sim_await(work) : CUDA_ERROR_NOT_READY;
}
