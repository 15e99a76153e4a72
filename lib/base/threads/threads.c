/* Starts threads with asynchronous signals blocked. */
#include "base/threads/threads.h"
#include <signal.h>

bool cuw_thread_start(pthread_t *joinable, void *(*function)(void *), void *argument) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, callers;
    pthread_t detached;
    sigfillset(&blocked);
    for (size_t i = 0; i < CUW_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers); /* The new thread inherits this mask. */
    bool has_started = !pthread_create(joinable ? joinable : &detached, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (has_started && !joinable)
        pthread_detach(detached);
    return has_started;
}
