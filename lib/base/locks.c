#include "base/locks.h"
#include <pthread.h>

_Thread_local int cuw_inside;

/* glibc's PTHREAD_MUTEX_INITIALIZER is all zeroes. */
static struct { _Alignas(64) pthread_mutex_t mutex; } locks[CUW_LOCK_COUNT];

void cuw_lock(cuw_lock_id lock) {
    pthread_mutex_lock(&locks[lock].mutex);
}

void cuw_unlock(cuw_lock_id lock) {
    pthread_mutex_unlock(&locks[lock].mutex);
}

void cuw_lock_all(void) {
    for (int lock = 0; lock < CUW_LOCK_COUNT; lock++)
        cuw_lock((cuw_lock_id)lock);
}

void cuw_unlock_all(void) {
    for (int lock = CUW_LOCK_COUNT; lock-- > 0;)
        cuw_unlock((cuw_lock_id)lock);
}
