/* The access checker's event handler. It decides when kernels' faults are collected, and reports
 * the kernels that ran unchecked. */
#include "checkers/access/access.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "base/threads/large_stack.h"
#include "checkers/access/faults.h"
#include "checkers/checkers.h"
#include "core/kernels/rewritten.h"
#include "core/raise.h"
#include "report/summary.h"
#include <stdatomic.h>
#include <stdio.h>

static const char *_Atomic unchecked_example;

static void count_unchecked(void *symbol) {
    bool wanted = cuw_rewritten_is_wanted(symbol);
    cuw_count(wanted ? CUW_COUNT_UNCHECKED_KERNELS : CUW_COUNT_UNWANTED_KERNELS);
    if (wanted || !unchecked_example)
        unchecked_example = symbol;
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_device_state_distrust_heaps();
    cuw_unlock(CUW_LOCK_ACCESS);
}

void cuw_access_count(cuw_call *call, const cuw_kernel *kernel) {
    if (!cuw_kernels_first_use(kernel))
        return;
    if (kernel->checked)
        cuw_count(CUW_COUNT_CHECKED_KERNELS);
    else if (cuw_call_stack(call)->through_library)
        cuw_count(CUW_COUNT_LIBRARY_KERNELS);
    else
        cuw_on_large_stack(count_unchecked, (void *)kernel->symbol);
}

void cuw_access_conclude(void) {
    char advice[512];
    int architecture = cuw_rewritten_architecture();
    bool lacks_ptx = cuw_counted(CUW_COUNT_UNCHECKED_KERNELS);
    snprintf(advice, sizeof advice,
             "--exact needs PTX: build every file with -gencode arch=compute_%d,code=compute_%d, "
             "which NVCC_APPEND_FLAGS can add; for CuPy, set CUPY_COMPILE_WITH_PTX=1",
             architecture, architecture);
    if (unchecked_example && !cuw_counted(CUW_COUNT_CHECKED_KERNELS))
        cuw_raise(&(cuw_report){
            CUW_CAUSE_NOTHING_CHECKED, .name = unchecked_example,
            .detail = lacks_ptx ? advice : "--exact-only and --exact-skip leave no kernel"});
    else if (lacks_ptx)
        cuw_say("some kernels ran unchecked, such as %.200s; %s", unchecked_example, advice);
}

static void forget(uint32_t context) {
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_device_state_forget(context);
    cuw_unlock(CUW_LOCK_ACCESS);
}

void cuw_access_checker(const cuw_event *event) {
    enum { LAUNCHES_PER_COLLECTION = 1024 };
    if (!cuw_mode()->checks_every_bound || cuw_process.closing)
        return;
    switch (event->type) {
    case CUW_EVENT_FREEING:
        cuw_launches_block_freed(event->block);
        break;
    case CUW_EVENT_LAUNCHED:
        if (event->launch->number % LAUNCHES_PER_COLLECTION == 0)
            cuw_faults_collect(CUW_READ_ENDED);
        break;
    case CUW_EVENT_WAITED:
    case CUW_EVENT_FREED:
        cuw_faults_collect(CUW_READ_ENDED);
        break;
    case CUW_EVENT_DEVICE_FAILED:
        cuw_faults_collect(event->result == CUW_RESULT_ILLEGAL_ADDRESS ? CUW_READ_AFTER_FAILURE
                                                                       : CUW_READ_ALL);
        break;
    case CUW_EVENT_CUDA_ENDING:
        cuw_faults_collect(CUW_READ_ALL);
        break;
    case CUW_EVENT_CONTEXT_ENDED:
        forget(event->context);
        break;
    case CUW_EVENT_FORKED:
        cuw_device_states = NULL;
        break;
    default:
        break;
    }
}
