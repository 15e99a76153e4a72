#include "runtime/lifecycle.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/leak/leak.h"
#include "checkers/race/watch.h"
#include "checkers/redzone/check.h"
#include "checkers/usage/usage.h"
#include "core/address.h"
#include "report/severities.h"
#include "report/submit.h"
#include "report/summary.h"
#include "report/suppressions.h"
#include "runtime/dump_signal.h"
#include "runtime/signals.h"
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const cuw_backend *cuw_device;
bool cuw_process_sees_all;

static atomic_bool closing, finishing;
static atomic_bool active; /* this process, and not only its parent, has made a call */
static const char *no_gpu_because;
static uint64_t first_serial;

const char *cuw_process_failure(void) {
    return no_gpu_because;
}

bool cuw_process_closing(void) {
    return closing;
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
    else if (!cuw_severities_load(&text) ||
             (*cuw_options.suppressions && !cuw_suppressions_load(cuw_options.suppressions, &text)))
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

void cuw_process_read_options(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_options);
}

static void choose_backend(const cuw_backend *gpu, const char *why_not) {
    cuw_device = gpu;
    no_gpu_because = why_not;
    if (gpu || cuw_options.backend == CUW_BACKEND_CUDA)
        return;
    cuw_device = &cuw_sim_backend;
    if (cuw_options.backend == CUW_BACKEND_AUTO)
        cuw_say("using the host backend, on which kernels do not run: %s", why_not);
}

/* Calls of the API that are under way: in all threads, and in this one. */
static atomic_int visitors;
static _Thread_local int own_visits;
static atomic_bool shut;
static _Thread_local bool is_exiting;

bool cuw_process_enter(void) {
    own_visits++;
    visitors++;
    return !shut || is_exiting;
}

void cuw_process_leave(void) {
    own_visits--;
    visitors--;
}

/* A thread that is inside CUDA while that shuts down crashes. One that waits for the device may
 * never come out, so this gives up after a second. */
static void shut_out_other_threads(void) {
    is_exiting = true;
    shut = cuw_device->runs_kernels;
    for (int waited = 0; shut && visitors > own_visits && waited < 1000; waited++)
        usleep(1000);
}

static void after_fork_in_child(void) {
    visitors = own_visits;
    active = false;
    first_serial = cuw_blocks_serial() + 1;
    cuw_unlock_all();
    cuw_watch_lift(0, SIZE_MAX);
}

/* Registered after the runtime's own handler, and so run while CUDA is still alive. */
static void last_use_of_cuda(void) {
    if (!active || !cuw_device || closing)
        return;
    shut_out_other_threads();
    cuw_inside++;
    if (!cuw_process_sees_all)
        cuw_address_confirm_all();
    cuw_watch_lift(0, SIZE_MAX);
    cuw_sweep_all(NULL);
    closing = true;
    cuw_inside--;
}

static int is_compute_sanitizer(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(module->dlpi_name, "/libsanitizer-collection.so") != NULL;
}

/* compute-sanitizer registers exit handlers as late as at the first launch, and crashes at any
 * launch that follows them. So ours is registered once more, to come first. Only there, since it
 * then also comes before some of the program's, whose kernels go unchecked. */
void cuw_process_note_patrol(void) {
    static atomic_bool noted;
    if (!noted && !atomic_exchange(&noted, true) && dl_iterate_phdr(is_compute_sanitizer, NULL))
        atexit(last_use_of_cuda);
}

bool cuw_process_start(void) {
    static bool configured;
    if (active)
        return cuw_device != NULL;
    cuw_process_read_options();
    /* Under no lock: this takes the loader's, which a constructor that calls us may hold. */
    const char *why_not = "";
    const cuw_backend *gpu =
        cuw_options.backend == CUW_BACKEND_HOST || cuw_device ? NULL : cuw_cuda_backend(&why_not);
    cuw_lock(CUW_LOCK_START);
    if (!configured) {
        configured = true;
        choose_backend(gpu, why_not);
        pthread_atfork(cuw_lock_all, cuw_unlock_all, after_fork_in_child);
        atexit(last_use_of_cuda);
        cuw_dump_signal_listen();
        if (cuw_options.handle_segv)
            cuw_signals_install();
    }
    if (!active)
        cuw_submit_open(cuw_device ? cuw_device->name : "none");
    active = true;
    cuw_unlock(CUW_LOCK_START);
    return cuw_device != NULL;
}

static void summarise(void) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_stats device = cuw_blocks_stats(CUW_SPACE_DEVICE);
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_submit_close(!cuw_device                ? "no backend"
                     : cuw_device->runs_kernels ? "cuda backend"
                                                : "host backend, kernels did not run",
                     &device);
}

void cuw_process_halt(void) {
    static atomic_flag halting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&halting))
        pause();
    cuw_count(CUW_COUNT_HALTED);
    summarise();
    fflush(NULL);
    _exit(cuw_options.exitcode ? (int)cuw_options.exitcode : EXIT_FAILURE);
}

void cuw_process_react(const cuw_report *report) {
    cuw_submit_notify(report);
    if (report->severity == CUW_SEVERITY_ERROR && cuw_options.halt_on_error && !finishing)
        cuw_process_halt();
}

void cuw_process_submit(cuw_report *report) {
    if (cuw_submit_write(report))
        cuw_process_react(report);
}

static void finish(int status, void *unused) {
    (void)unused;
    if (!active)
        return;
    cuw_inside++;
    finishing = true;
    cuw_usage_conclude();
    if (cuw_options.leaks)
        cuw_leaks_report(&(cuw_leak_scope){.when = CUW_LEAKS_AT_EXIT, .written = summarise}, NULL);
    else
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
