/* Keeps our handler of segmentation faults in front of any that the program installs later. */
#include "runtime/signals.h"
#include "base/process.h"
#include "entry/preload/next.h"
#include <dlfcn.h>

static struct {
    __typeof__(sigaction) *sigaction;
    __typeof__(signal) *signal, *sysv_signal;
} next;

/* Early if possible, because dlsym is not safe in a signal handler. */
__attribute__((constructor)) static void resolve(void) {
    if (next.sigaction)
        return;
    *(void **)&next.signal = next_dlsym(RTLD_NEXT, "signal");
    *(void **)&next.sysv_signal = next_dlsym(RTLD_NEXT, "__sysv_signal");
    *(void **)&next.sigaction = next_dlsym(RTLD_NEXT, "sigaction");
}

static bool exchange(int number, const struct sigaction *action, struct sigaction *old) {
    resolve();
    return number == SIGSEGV && !cuw_inside && cuw_signals_exchange(action, old);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

INTERPOSED int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return exchange(number, action, old) ? 0 : next.sigaction(number, action, old);
}

INTERPOSED sighandler_t signal(int number, sighandler_t handler) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return exchange(number, &action, &old) ? old.sa_handler : next.signal(number, handler);
}

/* What signal() becomes in strict ISO C. */
INTERPOSED sighandler_t __sysv_signal(int number, sighandler_t handler) {
    struct sigaction old,
        action = {.sa_handler = handler, .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)};
    return exchange(number, &action, &old) ? old.sa_handler : next.sysv_signal(number, handler);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
