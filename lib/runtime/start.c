/* Starts the library in a process or a forked child, and implements the begin and end of a call. */
#include "runtime/start.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/options/options_help.h"
#include "base/process.h"
#include "base/threads/large_stack.h"
#include "core/events.h"
#include "report/rules/severities.h"
#include "report/rules/suppressions.h"
#include "report/submit.h"
#include "runtime/dump_signal.h"
#include "runtime/exit.h"
#include "runtime/last_checks.h"
#include "runtime/signals.h"
#include <errno.h>
#include <pthread.h>

#include <stdio.h>
#include <stdlib.h>

#include <unistd.h>

static const char *no_gpu_because;

static void read_options(void *unused) {
    (void)unused;
    static char buffer[CUW_OPTIONS_HELP_BYTES];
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
        for (int group = 0; cuw_options_help_group(&text, group, false); group++)
            continue;
        cuw_text_print(&text);
    }
}

static void read_options_once(void) {
    cuw_on_large_stack(read_options, NULL);
}

void cuw_start_options(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_options_once);
}

static void choose_backend(const cuw_backend *gpu, const char *why_not) {
    cuw_device = gpu;
    cuw_process.has_gpu |= gpu != NULL;
    no_gpu_because = why_not;
    if (gpu || cuw_options.backend == CUW_BACKEND_CUDA)
        return;
    cuw_device = &cuw_sim_backend;
    if (cuw_options.backend == CUW_BACKEND_AUTO)
        cuw_say("using the host backend, on which kernels do not run: %s", why_not);
}

static void after_fork_in_child(void) {
    cuw_locks_after_fork_in_child();
    cuw_exit_forget_other_threads();
    cuw_process.active = cuw_process.is_dying = false;
    cuw_process.first_serial = cuw_blocks_serial() + 1;
    cuw_dump_signal_stop();
    cuw_emit(&(cuw_event){.type = CUW_EVENT_FORKED});
}

bool cuw_start(void) {
    static bool configured;
    if (cuw_process.active)
        return cuw_device != NULL;
    cuw_start_options();
    /* This must run outside our locks. It takes the dynamic loader's lock, which a constructor that
     * calls us may already hold. */
    const char *why_not = "";
    const cuw_backend *gpu =
        cuw_options.backend == CUW_BACKEND_HOST || cuw_device ? NULL : cuw_cuda_backend(&why_not);
    cuw_lock(CUW_LOCK_START);
    if (!configured) {
        configured = true;
        choose_backend(gpu, why_not);
        pthread_atfork(cuw_locks_before_fork, cuw_locks_after_fork_in_parent, after_fork_in_child);
        cuw_exit_register();
        if (cuw_options.handle_segv)
            cuw_signals_install();
    }
    if (!cuw_process.active) {
        cuw_submit_open(cuw_device ? cuw_device->name : "none");
        if (!cuw_in_signal)
            cuw_dump_signal_listen();
        if (!cuw_in_signal && cuw_process.has_hooks && cuw_device)
            cuw_last_checks_start();
    }
    cuw_process.active = true;
    cuw_unlock(CUW_LOCK_START);
    return cuw_device != NULL;
}

bool cuw_call_begin(cuw_call *call) {
    call->saved_errno = errno;
    cuw_inside++;
    if (cuw_start())
        return true;
    cuw_call_reject(call, CUW_KIND_CUDA_ERROR, "backend=cuda, but there is no GPU: %s",
                    no_gpu_because);
    call->result = CUW_RESULT_NO_DEVICE;
    return false;
}

void cuw_call_end(cuw_call *call) {
    cuw_exit_precede_sanitizer();
    /* Do not return to the program if the process is about to end, because its kernels may have
     * been interrupted. */
    while (cuw_process.is_dying && cuw_inside == 1)
        pause();
    cuw_inside--;
    errno = call->saved_errno;
}
