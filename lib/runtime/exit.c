/* Exit has two stages. last_use_of_cuda runs the checks that need the device, before CUDA shuts
 * down. finish reports leaks and writes the summary, after all destructors have run. */
#include "runtime/exit.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/access/access.h"
#include "checkers/finite/arrivals.h"
#include "checkers/leak/handles.h"
#include "checkers/leak/leak.h"
#include "checkers/usage/usage.h"
#include "core/raise.h"
#include "device/device.h"
#include "ops/compare/golden.h"
#include "report/summary.h"
#include "runtime/last_checks.h"
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* The numbers of API calls in progress, in all threads and in this thread. */
static atomic_int calls;
static _Thread_local int own_calls;
static atomic_bool is_api_closed;
static _Thread_local bool is_exiting;

bool cuw_exit_enter_api(void) {
    own_calls++;
    calls++;
    return !is_api_closed || is_exiting;
}

void cuw_exit_leave_api(void) {
    own_calls--;
    calls--;
}

void cuw_exit_forget_other_threads(void) {
    calls = own_calls;
}

/* Stops new API calls and waits for those in progress, because a thread crashes if CUDA shuts down
 * under it. A thread that waits for the device may never return, so this gives up after a
 * second. */
static void shut_out_other_threads(void) {
    is_exiting = true;
    is_api_closed = cuw_device->is_gpu;
    for (int waited = 0; is_api_closed && calls > own_calls && waited < 1000; waited++)
        usleep(1000);
}

static void last_use_of_cuda(void) {
    while (cuw_process.is_dying) /* If a fatal signal came first, let it decide the exit status. */
        pause();
    if (!cuw_process.active || !cuw_device || cuw_process.closing)
        return;
    shut_out_other_threads();
    cuw_inside++;
    cuw_last_checks_at_exit();
    cuw_process.closing = true;
    cuw_inside--;
}

void cuw_exit_register(void) {
    atexit(last_use_of_cuda);
}

/* compute-sanitizer registers exit handlers as late as the first launch, and crashes at any launch
 * after they have run. So our handler is registered again, to run before them. This is done only
 * under compute-sanitizer, because our handler then also runs before some of the program's
 * handlers, whose kernels go unchecked. */
void cuw_exit_precede_sanitizer(void) {
    static atomic_bool done;
    if (!done && cuw_process.has_launched && !atomic_exchange(&done, true) &&
        cuw_modules_include("libsanitizer-collection.so"))
        cuw_exit_register();
}

static void finish(int status, void *unused) {
    (void)unused;
    if (!cuw_process.active)
        return;
    cuw_inside++;
    cuw_process.finishing = true;
    if (status & 0xff)
        cuw_arrivals_check_after_failure();
    cuw_access_conclude();
    cuw_usage_conclude();
    cuw_golden_conclude(status);
    if (cuw_options.leaks)
        cuw_handles_report();
    if (cuw_options.leaks)
        cuw_leaks_report(&(cuw_leak_scope){CUW_LEAKS_AT_EXIT, .exit_status = status & 0xff,
                                           .written = cuw_write_summary},
                         NULL);
    else
        cuw_write_summary();
    cuw_inside--;
    /* glibc lets a handler call exit again. It runs the remaining handlers and uses the new
     * status. */
    if (cuw_counted(CUW_COUNT_ERRORS) && !(status & 0xff) && cuw_options.exitcode)
        exit((int)cuw_options.exitcode);
}

/* Destructors run inside an exit handler, and a handler that is registered during that time runs
 * after it. So `finish` runs after every destructor of the program and of its libraries. */
__attribute__((destructor)) static void finish_last(void) {
    on_exit(finish, NULL);
}
