/* Interposes the functions that set a thread's signal mask, to keep SIGSEGV unblocked. */
#include "entry/preload/masks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "entry/preload/next.h"
#include "runtime/signals.h"
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

typedef int mask_function(int how, const sigset_t *mask, sigset_t *old);

static struct { mask_function *pthread_sigmask, *sigprocmask; } next;

/* Whether this thread has asked to block SIGSEGV. If so, the mask that it reads back includes the
 * signal. */
static _Thread_local bool seems_blocked __attribute__((tls_model("initial-exec")));

static void resolve(void) {
    if (next.sigprocmask)
        return;
    *(void **)&next.pthread_sigmask = next_dlsym(RTLD_NEXT, "pthread_sigmask");
    *(void **)&next.sigprocmask = next_dlsym(RTLD_NEXT, "sigprocmask");
}

/* A program often blocks signals before its first CUDA call, when the options are not yet known. So
 * SIGSEGV stays in the mask only once handle_segv is known to be off. */
const sigset_t *mask_without_faults(const sigset_t *mask, sigset_t *copy) {
    if (!mask || sigismember(mask, SIGSEGV) != 1 ||
        (cuw_process.active && !cuw_options.handle_segv))
        return mask;
    *copy = *mask;
    sigdelset(copy, SIGSEGV);
    return copy;
}

/* Unblocks SIGSEGV where it was blocked without a call that we see: a process inherits its parent's
 * mask, and the C library starts a timer's thread with all signals blocked. */
__attribute__((constructor)) static void unblock_faults(void) {
    sigset_t faults, old;
    resolve();
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    if (!next.sigprocmask(SIG_UNBLOCK, &faults, &old) && sigismember(&old, SIGSEGV))
        seems_blocked = true;
}

static int change_mask(mask_function *real, int how, const sigset_t *mask, sigset_t *old,
                       const void *caller) {
    if (cuw_signals_is_library_code(caller)) /* libcuwarden's own masks are deliberate. */
        return real(how, mask, old);
    sigset_t copy, before;
    bool names_faults = mask && sigismember(mask, SIGSEGV) == 1;
    const sigset_t *applied = how == SIG_UNBLOCK ? mask : mask_without_faults(mask, &copy);
    sigemptyset(&before);
    int error = real(how, applied, &before);
    if (error)
        return error;
    if (seems_blocked)
        sigaddset(&before, SIGSEGV);
    if (names_faults || (mask && how == SIG_SETMASK))
        seems_blocked = names_faults && how != SIG_UNBLOCK;
    if (old)
        *old = before;
    return 0;
}

/* The program's function for a SIGEV_THREAD timer. A timer's thread may still start after the timer
 * has been deleted, so these records stay in a list and are never freed. */
typedef struct timer_function {
    struct timer_function *next;
    void (*function)(union sigval);
    union sigval value;
} timer_function;

static void run_timer_function(union sigval value) {
    const timer_function *original = value.sival_ptr;
    unblock_faults();
    original->function(original->value);
}

static void divert_timer_function(struct sigevent *event) {
    static timer_function *_Atomic all;
    timer_function *added = malloc(sizeof *added);
    if (!added)
        return;
    *added = (timer_function){NULL, event->sigev_notify_function, event->sigev_value};
    added->next = atomic_exchange(&all, added);
    event->sigev_notify_function = run_timer_function;
    event->sigev_value.sival_ptr = added;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

INTERPOSED int pthread_sigmask(int how, const sigset_t *mask, sigset_t *old) {
    resolve();
    /* Before glibc 2.32, a process without libpthread has only sigprocmask. */
    return change_mask(next.pthread_sigmask ? next.pthread_sigmask : next.sigprocmask, how, mask,
                       old, __builtin_return_address(0));
}

INTERPOSED int sigprocmask(int how, const sigset_t *mask, sigset_t *old) {
    resolve();
    return change_mask(next.sigprocmask, how, mask, old, __builtin_return_address(0));
}

typedef int attribute_function(pthread_attr_t *attributes, const sigset_t *mask);
INTERPOSED attribute_function set_first_mask __asm__("pthread_attr_setsigmask_np");
int set_first_mask(pthread_attr_t *attributes, const sigset_t *mask) {
    sigset_t copy;
    attribute_function *real =
        (attribute_function *)(uintptr_t)next_dlsym(RTLD_NEXT, "pthread_attr_setsigmask_np");
    return real ? real(attributes, mask_without_faults(mask, &copy)) : ENOSYS;
}

/* On x86-64, dlsym may find an older version of this function, which has another timer_t. */
INTERPOSED int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer) {
    static const char *const libraries[] = {"librt.so.1", NULL};
    void *real = dlvsym(RTLD_NEXT, "timer_create", "GLIBC_2.3.3");
    real = real ? real : next_definition("timer_create", __builtin_return_address(0), libraries);
    struct sigevent copy = event ? *event : (struct sigevent){0};
    if (copy.sigev_notify == SIGEV_THREAD)
        divert_timer_function(&copy);
    return ((__typeof__(timer_create) *)(uintptr_t)real)(clock, event ? &copy : NULL, timer);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
