/* Interposes sigaction and signal. Our handlers stay installed when the program changes a signal's
 * action, and the program reads back only its own actions. */
#include "runtime/signals.h"
#include "base/process.h"
#include "entry/preload/masks.h"
#include "entry/preload/next.h"
#include "runtime/fatal_signals.h"
#include <dlfcn.h>

static struct {
    __typeof__(sigaction) *sigaction;
    __typeof__(signal) *signal, *sysv_signal;
} next;

/* The real functions are looked up early if possible, because dlsym is not safe in a signal
 * handler. */
__attribute__((constructor)) static void resolve(void) {
    if (next.sigaction)
        return;
    *(void **)&next.signal = next_dlsym(RTLD_NEXT, "signal");
    *(void **)&next.sysv_signal = next_dlsym(RTLD_NEXT, "__sysv_signal");
    *(void **)&next.sigaction = next_dlsym(RTLD_NEXT, "sigaction");
}

static bool exchange_segv_action(int number, const struct sigaction *action,
                                 struct sigaction *old) {
    resolve();
    return number == SIGSEGV && !cuw_inside && cuw_signals_exchange(action, old);
}

/* A handler of another signal may touch a protected page, so it must not block SIGSEGV. The program
 * still reads back the mask that it gave. */
static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
    static _Atomic bool hides_faults[NSIG];
    if (number == SIGSEGV || number <= 0 || number >= NSIG)
        return next.sigaction(number, action, old);
    struct sigaction copy = action ? *action : (struct sigaction){0};
    bool is_changed =
        action && mask_without_faults(&action->sa_mask, &copy.sa_mask) != &action->sa_mask;
    if (next.sigaction(number, action ? &copy : NULL, old))
        return -1;
    if (old && hides_faults[number])
        sigaddset(&old->sa_mask, SIGSEGV);
    if (action)
        hides_faults[number] = is_changed;
    return 0;
}

static sighandler_t set_handler(__typeof__(signal) *real, int number, sighandler_t handler) {
    struct sigaction old = {.sa_handler = real(number, handler)};
    if (old.sa_handler != SIG_ERR)
        cuw_fatal_signals_after_change(number, &old);
    return old.sa_handler;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* One of the program's signal handlers may run while its thread is inside libcuwarden. So only the
 * return address, and not cuw_inside, tells whether the program has made this call. */
INTERPOSED int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (exchange_segv_action(number, action, old))
        return 0;
    if (set_action(number, action, old))
        return -1;
    if (!cuw_signals_is_library_code(__builtin_return_address(0)))
        cuw_fatal_signals_after_change(number, old);
    return 0;
}

INTERPOSED sighandler_t signal(int number, sighandler_t handler) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return exchange_segv_action(number, &action, &old) ? old.sa_handler
                                                       : set_handler(next.signal, number, handler);
}

/* In strict ISO C, glibc's header redirects signal() to this function. */
INTERPOSED sighandler_t __sysv_signal(int number, sighandler_t handler) {
    struct sigaction old,
        action = {.sa_handler = handler, .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)};
    return exchange_segv_action(number, &action, &old)
               ? old.sa_handler
               : set_handler(next.sysv_signal, number, handler);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
