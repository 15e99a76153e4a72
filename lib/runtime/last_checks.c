/* Implements the standby thread, and the requests that signal handlers send to it. */
#include "runtime/last_checks.h"
#include "base/budget.h"
#include "base/kernel_mode.h"
#include "base/process.h"
#include "base/text/text.h"
#include "base/threads/threads.h"
#include "checkers/finite/arrivals.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "device/guard.h"
#include "device/sim/await.h"
#include "device/sim/kernels/output.h"
#include "ops/reset.h"
#include "report/running.h"
#include "report/summary.h"
#include "runtime/fatal_signals.h"
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A run is usually stopped because a kernel hangs, so a signal gives kernels less time. */
enum { PATIENCE_AFTER_SIGNAL = 200, SECONDS_TO_GIVE_UP = 8 };

static _Atomic pid_t owner; /* The process that has the standby thread. Its children do not. */
static sem_t requested;
static sigset_t programs_mask;
static _Atomic uint64_t requests, answers;
static atomic_int killing_signal;
static _Thread_local bool is_standby_thread;

static size_t name_unfinished_launches(void) {
    static cuw_launch_record launches[32];
    size_t count = cuw_launch_log_unfinished(launches, CUW_COUNT(launches));
    for (size_t i = 0; i < count; i++)
        cuw_report_running_kernel(launches[i].symbol, launches[i].stack, NULL);
    return count;
}

/* Waits for running kernels, and reports those that fail or do not finish. On a GPU the wait is
 * skipped during stream capture, because querying a context's work would invalidate the capture. */
static void await_kernels(unsigned milliseconds, bool may_interrupt) {
    cuw_result result = cuw_process.captures && cuw_device->is_gpu
                            ? CUW_RESULT_OK
                            : cuw_device->guard->await_all_work(milliseconds);
    if (cuw_result_is_fault(result))
        cuw_emit(&(cuw_event){CUW_EVENT_DEVICE_FAILED, .result = result});
    else if (result)
        cuw_count_many(CUW_COUNT_STILL_RUNNING, cuw_mode()->sees_every_access && may_interrupt
                                                    ? cuw_sim_interrupt_kernels()
                                                    : name_unfinished_launches());
}

void cuw_last_checks_at_exit(void) {
    if (owner == getpid())
        await_kernels(CUW_PATIENCE_WITH_KERNELS, true);
    cuw_sim_flush_output();
    cuw_check_before_end(NULL);
}

/* Starts a timer that sends the signal even if the checks hang, as they can behind a hung
 * kernel. */
static void arm_deadline(int signal_number) {
    int timer;
    struct sigevent event = {.sigev_signo = signal_number, .sigev_notify = SIGEV_SIGNAL};
    if (!syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer))
        syscall(SYS_timer_settime, timer, 0,
                &(struct itimerspec){.it_value.tv_sec = SECONDS_TO_GIVE_UP}, NULL);
}

/* Returns whether only the standby thread is left. If the main thread has called pthread_exit, the
 * process ends with its last thread, so the standby thread must then end too. Linux removes the
 * link "exe" when the main thread ends. The link count of "task" is two plus the number of threads,
 * and that number still includes the ended main thread. */
static bool is_last_thread(void) {
    struct stat threads;
    return readlink("/proc/self/exe", &(char){0}, 1) < 0 && !stat("/proc/self/task", &threads) &&
           threads.st_nlink == 4;
}

static bool await_request(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return !sem_timedwait(&requested, &deadline);
}

static void *stand_by(void *unused) {
    cuw_inside++;
    cuw_in_signal = true; /* The requesting thread may have been interrupted inside malloc. */
    is_standby_thread = true;
    while (!is_last_thread()) {
        if (!await_request())
            continue;
        uint64_t asked = requests;
        int signal_number = killing_signal;
        if (signal_number)
            arm_deadline(signal_number);
        if (!cuw_process.closing) {
            await_kernels(signal_number ? PATIENCE_AFTER_SIGNAL : CUW_PATIENCE_WITH_KERNELS,
                          cuw_process.is_dying);
            cuw_check_before_end(NULL);
            if (cuw_process.is_failing)
                cuw_arrivals_check_after_failure();
        }
        cuw_process.closing = cuw_process.closing || cuw_process.is_dying;
        if (signal_number)
            cuw_fatal_signals_kill(signal_number);
        answers = asked;
    }
    /* The C library now calls exit in this thread, and so runs the program's handlers in it. */
    cuw_in_signal = false;
    cuw_inside--;
    pthread_sigmask(SIG_SETMASK, &programs_mask, NULL);
    return unused;
}

static bool is_standing_by(void) {
    return owner == getpid() && !is_standby_thread && !cuw_process.closing;
}

static uint64_t request(void) {
    uint64_t number = ++requests;
    sem_post(&requested);
    return number;
}

static void await_answer(uint64_t number) {
    uint64_t deadline = cuw_nanoseconds() + SECONDS_TO_GIVE_UP * 1000000000UL;
    while (answers < number && cuw_nanoseconds() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

void cuw_last_checks_before_possible_end(void) {
    if (is_standing_by())
        await_answer(request());
}

void cuw_last_checks_before_death(void) {
    if (!is_standing_by())
        return;
    cuw_process.is_dying = true;
    await_answer(request());
}

/* A thread that is inside the library may hold locks that the checks need. So it does not wait
 * here, but continues and stops in cuw_call_end. */
bool cuw_last_checks_then_kill(int signal_number) {
    if (!is_standing_by())
        return false;
    killing_signal = signal_number;
    cuw_process.is_dying = true;
    uint64_t number = request();
    if (!cuw_inside)
        await_answer(number);
    return cuw_inside;
}

/* The handler that is registered first runs last, after any of the program's that use CUDA. */
__attribute__((constructor)) static void register_for_quick_exit(void) {
    at_quick_exit(cuw_last_checks_before_death);
}

void cuw_last_checks_start(void) {
    sem_init(&requested, 0, 0);
    pthread_sigmask(SIG_SETMASK, NULL, &programs_mask);
    if (!cuw_thread_start(NULL, stand_by, NULL))
        cuw_say("findings are lost unless the program calls exit: no thread could be started");
    owner = getpid();
    cuw_fatal_signals_install();
}
