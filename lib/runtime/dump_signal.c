/* Handles the dump signal. The handler only wakes a thread, which then writes the list. */
#include "runtime/dump_signal.h"
#include "base/options/options.h"
#include "base/process.h"
#include "base/threads/threads.h"
#include "checkers/usage/usage.h"
#include "runtime/last_checks.h"
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static sem_t signalled;
static struct sigaction earlier;
static bool listening;

static void on_signal(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    sem_post(&signalled);
    errno = saved_errno;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN)
        return;
    if (earlier.sa_flags & SA_SIGINFO)
        earlier.sa_sigaction(number, info, context);
    else
        earlier.sa_handler(number);
}

static void *dump_on_demand(void *signal_number) {
    int number = (int)(intptr_t)signal_number;
    cuw_inside++;
    while (!TEMP_FAILURE_RETRY(sem_wait(&signalled))) {
        cuw_usage_list_live();
        if (number == SIGTERM && earlier.sa_handler == SIG_DFL) {
            cuw_last_checks_before_death();
            sigaction(number, &earlier, NULL);
            kill(getpid(), number);
        }
    }
    return NULL;
}

static int chosen_signal(void) {
    static const int numbers[] = {0,       SIGUSR1, SIGUSR2,
                                  SIGTERM, SIGXCPU, SIGURG}; /* Ordered as in options.def. */
    return numbers[cuw_options.dump_signal];
}

void cuw_dump_signal_listen(void) {
    int number = chosen_signal();
    if (!number)
        return;
    listening = true;
    sem_init(&signalled, 0, 0);
    sigaction(number,
              &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
              &earlier);
    if (!cuw_thread_start(NULL, dump_on_demand, (void *)(intptr_t)number))
        cuw_say("dump_signal will not work: no thread could be started");
}

void cuw_dump_signal_stop(void) {
    struct sigaction now;
    if (listening && !sigaction(chosen_signal(), NULL, &now) && now.sa_sigaction == on_signal)
        sigaction(chosen_signal(), &earlier, NULL);
    listening = false;
}
