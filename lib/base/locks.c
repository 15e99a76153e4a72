/* The global locks, the check of their order in test builds, and their handling around fork(). */
#include "base/locks.h"
#include "base/threads/inner_locks.h"
#include <signal.h>

enum {
    SPAN_DEVICE_WAITS =
        1 << CUW_LOCK_COMPARE | 1 << CUW_LOCK_ACCESS | 1 << CUW_LOCK_GUARD | 1 << CUW_LOCK_CONTEXTS,
    /* These locks are held across cancellation points. Cancellation is disabled under them, since a
     * cancelled thread would leave them locked. */
    SPAN_CANCELLATION_POINTS = SPAN_DEVICE_WAITS | 1 << CUW_LOCK_START | 1 << CUW_LOCK_DOWNLOADS |
                               1 << CUW_LOCK_DRIVER | 1 << CUW_LOCK_REPORT |
                               1 << CUW_LOCK_SIMULATOR,
    TAKEN_BY_SIGNAL_HANDLERS = 1 << CUW_LOCK_WATCH
};

/* glibc's PTHREAD_MUTEX_INITIALIZER is all zeroes. */
static struct { _Alignas(64) pthread_mutex_t mutex; } locks[CUW_LOCK_COUNT];

const bool cuw_has_assertions = CUW_ASSERTIONS;

static _Thread_local unsigned held, inner_held;
static _Thread_local int cancel_states[CUW_LOCK_COUNT];
static _Thread_local sigset_t signal_mask;

void cuw_lock(cuw_lock_id lock) {
    if (SPAN_CANCELLATION_POINTS >> lock & 1)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_states[lock]);
    if (TAKEN_BY_SIGNAL_HANDLERS >> lock & 1) {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &signal_mask);
    } else {
        CUW_ASSERT(!(held >> lock));
        CUW_ASSERT(!inner_held || lock >= CUW_LOCK_REGISTRY);
    }
    pthread_mutex_lock(&locks[lock].mutex);
    if (CUW_ASSERTIONS || TAKEN_BY_SIGNAL_HANDLERS >> lock & 1)
        held |= 1U << lock;
}

void cuw_unlock(cuw_lock_id lock) {
    CUW_ASSERT_LOCKED(lock);
    if (CUW_ASSERTIONS || TAKEN_BY_SIGNAL_HANDLERS >> lock & 1)
        held &= ~(1U << lock);
    pthread_mutex_unlock(&locks[lock].mutex);
    if (TAKEN_BY_SIGNAL_HANDLERS >> lock & 1)
        pthread_sigmask(SIG_SETMASK, &signal_mask, NULL);
    if (SPAN_CANCELLATION_POINTS >> lock & 1)
        pthread_setcancelstate(cancel_states[lock], NULL);
}

void cuw_lock_wait(cuw_lock_id lock, pthread_cond_t *condition) {
    CUW_ASSERT_LOCKED(lock);
    pthread_cond_wait(condition, &locks[lock].mutex);
}

void cuw_inner_lock_note(cuw_inner_lock_kind kind, bool is_taken) {
    CUW_ASSERT(is_taken ? !(inner_held >> kind) : inner_held >> kind & 1);
    inner_held ^= 1U << kind;
}

unsigned cuw_locks_held(void) {
    return held;
}

void cuw_locks_before_fork(void) {
    for (int lock = 0; lock < CUW_LOCK_COUNT; lock++)
        if (!(SPAN_DEVICE_WAITS >> lock & 1))
            cuw_lock((cuw_lock_id)lock);
}

void cuw_locks_after_fork_in_parent(void) {
    for (int lock = CUW_LOCK_COUNT; lock-- > 0;)
        if (!(SPAN_DEVICE_WAITS >> lock & 1))
            cuw_unlock((cuw_lock_id)lock);
}

void cuw_locks_after_fork_in_child(void) {
    for (int lock = 0; lock < CUW_LOCK_COUNT; lock++)
        if (SPAN_DEVICE_WAITS >> lock & 1)
            pthread_mutex_init(&locks[lock].mutex, NULL);
    cuw_locks_after_fork_in_parent();
}
