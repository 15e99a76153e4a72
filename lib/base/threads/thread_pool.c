/* A pool of threads that grows on demand. An idle thread spins, then sleeps, and then ends. */
#include "base/threads/thread_pool.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/threads/inner_locks.h"
#include "base/threads/threads.h"
#include <sched.h>

/* An idle thread ends soon, since it would keep alive a process whose own threads have all ended.
 */
enum { SPIN_NANOSECONDS = 30000, IDLE_NANOSECONDS = 100000000 };

typedef struct member {
    struct member *prev, *next;
    void (*function)(void *);
    void *argument;
    _Atomic uint64_t assignments;
    pthread_cond_t assigned;
} member;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static member *idle; /* The idle threads, with the most recently used first. */

bool cuw_spin_while_equal(const _Atomic uint64_t *counter, uint64_t value) {
    for (uint64_t start = cuw_nanoseconds();
         *counter == value && cuw_nanoseconds() - start < SPIN_NANOSECONDS;)
        sched_yield();
    return *counter != value;
}

/* Waits in the idle list. Returns false if no function was assigned before the timeout. */
static bool await_assignment(member *self) {
    cuw_inner_lock(&lock, CUW_INNER_THREAD_POOL);
    uint64_t before = self->assignments;
    DL_PREPEND(idle, self);
    cuw_inner_unlock(&lock, CUW_INNER_THREAD_POOL);
    if (cuw_spin_while_equal(&self->assignments, before))
        return true;
    uint64_t end = cuw_clock_reading(CLOCK_REALTIME) + IDLE_NANOSECONDS;
    struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    cuw_inner_lock(&lock, CUW_INNER_THREAD_POOL);
    while (self->assignments == before &&
           !pthread_cond_timedwait(&self->assigned, &lock, &deadline))
        continue;
    bool is_assigned = self->assignments != before;
    if (!is_assigned)
        DL_DELETE(idle, self);
    cuw_inner_unlock(&lock, CUW_INNER_THREAD_POOL);
    return is_assigned;
}

static void *serve(void *data) {
    member *self = data;
    do
        self->function(self->argument);
    while (await_assignment(self));
    free(self);
    return NULL;
}

/* A member belongs to its thread. Like the thread's stack, it comes from the C library and not from
 * cuw_heap_alloc. */
static bool add_member(void (*function)(void *), void *argument) {
    member *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = (member){.function = function, argument, 0, PTHREAD_COND_INITIALIZER};
    bool has_started = cuw_thread_start(NULL, serve, added);
    if (!has_started)
        free(added);
    return has_started;
}

bool cuw_thread_pool_run(void (*function)(void *), void *argument) {
    cuw_inner_lock(&lock, CUW_INNER_THREAD_POOL);
    member *chosen = idle;
    if (chosen) {
        DL_DELETE(idle, chosen);
        chosen->function = function;
        chosen->argument = argument;
        chosen->assignments++;
        pthread_cond_signal(&chosen->assigned);
    }
    cuw_inner_unlock(&lock, CUW_INNER_THREAD_POOL);
    return chosen || add_member(function, argument);
}

/* A child process does not inherit the threads. */
static void forget_in_child(void) {
    idle = NULL;
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}
