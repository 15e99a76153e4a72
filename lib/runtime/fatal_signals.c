/* Installs and runs the handler for signals whose default action kills the process. */
#include "runtime/fatal_signals.h"
#include "base/process.h"
#include "runtime/last_checks.h"
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
                            SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
                            SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};

static atomic_bool is_installed;
static struct sigaction
    program_actions[NSIG]; /* The program's actions that our handler has replaced. */

static void set_real_action(int number, const struct sigaction *action, struct sigaction *old) {
    cuw_inside++;
    sigaction(number, action, old);
    cuw_inside--;
}

static void restore_default(int number) {
    set_real_action(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

void cuw_fatal_signals_kill(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    restore_default(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

/* Returns whether the signal comes from a fault or an abort in this thread, which cannot
 * continue. */
static bool is_from_this_thread(int number, const siginfo_t *info) {
    bool is_fault = number == SIGILL || number == SIGBUS || number == SIGFPE || number == SIGSEGV ||
                    number == SIGTRAP || number == SIGSYS;
    return (is_fault && info->si_code > 0) || number == SIGABRT;
}

static void call_programs_handler(int number, siginfo_t *info, void *context) {
    if (program_actions[number].sa_flags & SA_SIGINFO)
        program_actions[number].sa_sigaction(number, info, context);
    else
        program_actions[number].sa_handler(number);
}

/* A second signal kills at once, because the default action is back by then. */
static void on_signal(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    if (program_actions[number].sa_handler != SIG_DFL) {
        cuw_last_checks_before_possible_end();
        errno = saved_errno;
        call_programs_handler(number, info, context);
        return;
    }
    restore_default(number);
    cuw_process.is_failing = true;
    if (is_from_this_thread(number, info))
        cuw_last_checks_before_death();
    if (is_from_this_thread(number, info) || !cuw_last_checks_then_kill(number))
        raise(number); /* It is delivered when this handler returns, in the original context. */
    errno = saved_errno;
}

static void install_if_needed(int number) {
    struct sigaction now, ours = {.sa_flags = SA_ONSTACK | SA_RESTART};
    set_real_action(number, NULL, &now);
    bool is_default = now.sa_handler == SIG_DFL;
    if (now.sa_sigaction == on_signal || now.sa_handler == SIG_IGN ||
        (!is_default && number != SIGABRT))
        return;
    program_actions[number] = now;
    ours = is_default ? ours : now;
    ours.sa_sigaction = on_signal;
    ours.sa_flags |= SA_SIGINFO;
    set_real_action(number, &ours, NULL);
}

void cuw_fatal_signals_install(void) {
    is_installed = true;
    for (size_t i = 0; i < CUW_COUNT(fatal); i++)
        install_if_needed(fatal[i]);
}

void cuw_fatal_signals_after_change(int number, struct sigaction *old) {
    for (size_t i = 0; is_installed && i < CUW_COUNT(fatal); i++) {
        if (fatal[i] != number)
            continue;
        if (old && old->sa_sigaction == on_signal)
            *old = program_actions[number];
        install_if_needed(number);
    }
}
