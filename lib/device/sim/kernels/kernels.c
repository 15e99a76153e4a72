/* Queues and runs simulated kernels, and keeps each device's sticky error. */
#include "device/sim/kernels/kernels.h"
#include "base/heap.h"
#include "base/options/options.h"
#include "base/process.h"
#include "device/jobs.h"
#include "device/sim/await.h"
#include "device/sim/direct.h"
#include "device/sim/kernels/output.h"
#include "device/sim/kernels/services.h"
#include "device/sim/kernels/unchecked.h"
#include "device/sim/listener.h"
#include "device/sim/memory/allocations.h"
#include "device/sim/queues.h"
#include "ptx/execute/watchers.h"
#include <stdatomic.h>
#include <unistd.h>

/* A failure is copied to `seen` at the next wait, and only then do calls return it. */
static _Atomic cuw_result failures[CUW_SIM_MOST_DEVICES], seen[CUW_SIM_MOST_DEVICES];
static atomic_size_t unfinished;
static atomic_bool are_interrupted;

typedef struct {
    cuw_execution launch;
    bool is_cooperative;
} task;

/* These are the driver's statuses of the same names. */
enum {
    LAUNCH_TIMEOUT = 702,
    ASSERTION_FAILED = 710,
    ILLEGAL_INSTRUCTION = 715,
    INVALID_PC = 718,
    LAUNCH_FAILED = 719
};

static const cuw_result statuses[] = {[CUW_STOP_ACCESS] = CUW_RESULT_ILLEGAL_ADDRESS,
                                      [CUW_STOP_TRAP] = LAUNCH_FAILED,
                                      [CUW_STOP_ASSERTION] = ASSERTION_FAILED,
                                      [CUW_STOP_DEADLOCK] = LAUNCH_TIMEOUT,
                                      [CUW_STOP_BAD_CALL] = INVALID_PC,
                                      [CUW_STOP_BAD_FREE] = LAUNCH_FAILED,
                                      [CUW_STOP_STACK] = CUW_RESULT_ILLEGAL_ADDRESS,
                                      [CUW_STOP_UNSUPPORTED] = ILLEGAL_INSTRUCTION,
                                      [CUW_STOP_NO_MEMORY] = LAUNCH_FAILED,
                                      [CUW_STOP_INTERRUPTED] = CUW_RESULT_OK};

static cuw_stop execute(task *work, uint64_t *instructions) {
    cuw_execution *launch = &work->launch;
    if (work->is_cooperative &&
        !(launch->grid_workspace = cuw_sim_alloc_internal(CUW_SPACE_DEVICE, launch->device, 8)))
        return CUW_STOP_NO_MEMORY;
    cuw_sim_hold_memory(1);
    cuw_stop stop = cuw_execute(launch, instructions);
    cuw_sim_hold_memory(-1);
    if (work->is_cooperative)
        cuw_sim_free_internal(launch->grid_workspace);
    return stop;
}

static void run(void *data) {
    task *work = data;
    cuw_execution *launch = &work->launch;
    uint64_t instructions = 0;
    cuw_inside++;
    cuw_result status = failures[launch->device] || are_interrupted
                            ? CUW_RESULT_OK
                            : statuses[execute(work, &instructions)];
    cuw_end_observers(launch, instructions);
    if (status)
        failures[launch->device] = status;
    cuw_heap_free(launch->parameters);
    cuw_sim_note_progress();
    unfinished--;
    cuw_inside--;
}

cuw_result cuw_sim_launch(cuw_stream stream, const cuw_execution *launch, bool is_cooperative) {
    static _Atomic uint64_t launches;
    task work = {*launch, is_cooperative};
    size_t bytes = launch->kernel->parameter_bytes;
    work.launch.device = cuw_sim_device();
    work.launch.observer = &cuw_sim_unchecked;
    if (cuw_sim_checks)
        cuw_sim_checks->attach(cuw_sim_checks->data, &work.launch);
    if (!work.launch.observer)
        return CUW_RESULT_NO_MEMORY;
    work.launch.packs_shared_arrays = work.launch.observer == &cuw_sim_unchecked;
    work.launch.number = ++launches;
    work.launch.fill = cuw_options.fill ? CUW_WORD_UNWRITTEN : 0;
    work.launch.is_interrupted = &are_interrupted;
    work.launch.services = &cuw_sim_services;
    work.launch.parameters = cuw_heap_alloc(bytes + sizeof(uint64_t));
    cuw_result result = work.launch.parameters ? cuw_sim_failure() : CUW_RESULT_NO_MEMORY;
    unfinished++;
    cuw_sim_note_launch();
    if (!result) {
        memcpy(work.launch.parameters, launch->parameters, bytes);
        cuw_queues_await_room(stream);
        result = cuw_queues_add_host_function(stream, run, &work, sizeof work);
    }
    if (result) {
        unfinished--;
        cuw_end_observers(&work.launch, 0);
        cuw_heap_free(work.launch.parameters);
    }
    return result;
}

cuw_result cuw_sim_finish_wait(void) {
    cuw_sim_flush_output();
    seen[cuw_sim_device()] = failures[cuw_sim_device()];
    return cuw_sim_failure();
}

cuw_result cuw_sim_failure(void) {
    return seen[cuw_sim_device()];
}

cuw_result cuw_sim_unseen_failure(int device) {
    return failures[device];
}

void cuw_sim_forget_failure(int device) {
    failures[device] = CUW_RESULT_OK;
    seen[device] = CUW_RESULT_OK;
}

cuw_result cuw_sim_await_kernels(unsigned milliseconds) {
    for (; unfinished && !cuw_queues_poll(cuw_queues_of_device(CUW_ALL_DEVICES)); milliseconds--) {
        if (!milliseconds)
            return CUW_RESULT_NOT_READY;
        usleep(1000);
    }
    return CUW_RESULT_OK;
}

size_t cuw_sim_interrupt_kernels(void) {
    enum { MILLISECONDS_TO_STOP = 2000 };
    size_t count = unfinished;
    are_interrupted = true;
    cuw_sim_await_kernels(MILLISECONDS_TO_STOP);
    return count;
}

bool cuw_sim_kernels_are_interrupted(void) {
    return are_interrupted;
}
