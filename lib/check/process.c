#include "check/process.h"
#include "base/locks.h"
#include "base/options.h"
#include "check/leaks.h"
#include "check/place.h"
#include "report/funnel.h"
#include "report/summary.h"
#include "report/suppressions.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const cuw_backend *cuw_device;

static atomic_bool active; /* this process, and not only its parent, has made a call */
static const char *no_gpu_because;
static uint64_t first_serial;

const char *cuw_process_failure(void) {
    return no_gpu_because;
}

uint64_t cuw_process_first_serial(void) {
    return first_serial;
}

static void read_options(void) {
    static char buffer[8192];
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    const char *string = getenv(CUW_OPTIONS_VARIABLE);
    cuw_options_reset(&cuw_options);
    if (!cuw_options_parse(&cuw_options, string ? string : "", &text))
        cuw_say(CUW_OPTIONS_VARIABLE ": %s; help=1 lists the options", buffer);
    else if (*cuw_options.suppressions && !cuw_suppressions_load(cuw_options.suppressions, &text))
        cuw_say("%s", buffer);
    if (text.length) {
        fflush(NULL);
        _exit(CUW_EXIT_USAGE);
    }
    if (cuw_options.help) {
        cuw_text_add(&text, CUW_OPTIONS_VARIABLE "=key=value:key=value\n");
        cuw_options_describe(&text, false);
        cuw_text_write(&text, STDERR_FILENO);
    }
}

static void choose_backend(void) {
    if (cuw_options.backend != CUW_BACKEND_HOST)
        cuw_device = cuw_cuda_backend(&no_gpu_because);
    if (cuw_device || cuw_options.backend == CUW_BACKEND_CUDA)
        return;
    cuw_device = &cuw_host_backend;
    if (cuw_options.backend == CUW_BACKEND_AUTO)
        cuw_say("using the host backend, on which kernels do not run: %s", no_gpu_because);
}

static void after_fork_in_child(void) {
    active = false;
    first_serial = cuw_blocks_serial() + 1;
    cuw_unlock_all();
}

/* Registered after the runtime's own handler, and so run while CUDA is still alive. */
static void last_use_of_cuda(void) {
    if (!active || !cuw_device)
        return;
    cuw_inside++;
    cuw_place_confirm_all();
    cuw_inside--;
}

bool cuw_process_start(void) {
    static bool configured;
    if (active)
        return cuw_device != NULL;
    cuw_lock(CUW_LOCK_START);
    if (!configured) {
        configured = true;
        read_options();
        choose_backend();
        pthread_atfork(cuw_lock_all, cuw_unlock_all, after_fork_in_child);
        atexit(last_use_of_cuda);
    }
    if (!active)
        cuw_funnel_open(cuw_device ? cuw_device->name : "none");
    active = true;
    cuw_unlock(CUW_LOCK_START);
    return cuw_device != NULL;
}

static void summarise(void) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_stats device = cuw_blocks_stats(CUW_SPACE_DEVICE);
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_funnel_close(!cuw_device                ? "no backend"
                     : cuw_device->runs_kernels ? "cuda backend"
                                                : "host backend, kernels did not run",
                     &device);
}

void cuw_process_submit(const cuw_report *report) {
    static atomic_flag halting = ATOMIC_FLAG_INIT;
    if (!cuw_funnel_submit(report) || !cuw_options.halt_on_error)
        return;
    while (atomic_flag_test_and_set(&halting))
        pause();
    summarise();
    fflush(NULL);
    _exit(cuw_options.exitcode ? (int)cuw_options.exitcode : EXIT_FAILURE);
}

static void finish(int status, void *unused) {
    (void)unused;
    if (!active)
        return;
    cuw_inside++;
    if (cuw_options.leaks)
        cuw_leaks_report(&(cuw_leak_scope){.when = CUW_LEAKS_AT_EXIT}, NULL);
    summarise();
    cuw_inside--;
    /* glibc lets a handler call exit: it goes on with the remaining ones, and the new status. */
    if (cuw_counted(CUW_COUNT_ERRORS) && !(status & 0xff) && cuw_options.exitcode)
        exit((int)cuw_options.exitcode);
}

/* Destructors run inside an exit handler, and a handler that is registered meanwhile runs after
 * that one: after every destructor of the program and of its libraries. */
__attribute__((destructor)) static void finish_last(void) {
    on_exit(finish, NULL);
}
