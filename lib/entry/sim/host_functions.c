/* Runs host functions in order on threads of their own, as CUDA does. A function may be waiting
 * for its caller, so the caller waits for it only briefly. */
#include "base/heap.h"

#include "entry/sim/sim.h"
#include <pthread.h>
#include <time.h>

static pthread_mutex_t turns = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;
static uint64_t enqueued, ended;

/* Waits until so many have ended, or until `deadline` if that is set. */
static void await(uint64_t count, const struct timespec *deadline) {
    pthread_mutex_lock(&turns);
    count = cuw_min(count, enqueued);
    while (ended < count && !(deadline ? pthread_cond_timedwait(&turn_ended, &turns, deadline)
                                       : pthread_cond_wait(&turn_ended, &turns)))
        continue;
    pthread_mutex_unlock(&turns);
}

static void *run(void *data) {
    sim_function call = *(sim_function *)data;
    free(data);
    await(call.turn, NULL);
    if (call.plain)
        call.plain(call.data);
    else
        call.with_status(call.stream, cudaSuccess, call.data);
    pthread_mutex_lock(&turns);
    ended++;
    pthread_cond_broadcast(&turn_ended);
    pthread_mutex_unlock(&turns);
    return NULL;
}

bool sim_functions_start(sim_function function) {
    sim_function *copy = cuw_heap_alloc(sizeof *copy);
    if (!copy)
        return false;
    pthread_t thread;
    pthread_mutex_lock(&turns);
    bool held_up = ended < enqueued;
    function.turn = enqueued;
    *copy = function;
    bool started = !pthread_create(&thread, NULL, run, copy) && !pthread_detach(thread);
    enqueued += started;
    pthread_mutex_unlock(&turns);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += !held_up;
    await(UINT64_MAX, &deadline);
    return started;
}

void sim_functions_wait(void) {
    await(UINT64_MAX, NULL);
}
