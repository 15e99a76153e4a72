/* The mutexes that belong to one object or one file, such as a PTX program or a free list. Unlike
 * the locks of base/locks.h, several of each kind may exist, and none is held across fork(). */
#ifndef CUW_BASE_THREADS_INNER_LOCKS_H
#define CUW_BASE_THREADS_INNER_LOCKS_H

#include "base/assert.h"
#include <pthread.h>

/* A thread takes these only in this order, and holds at most one of each kind. */
typedef enum {
    CUW_INNER_FFT_PLANS,
    CUW_INNER_REPLAY_CODE,
    CUW_INNER_PROGRAM,
    CUW_INNER_SCHEDULE,
    CUW_INNER_RACE_LAUNCH,
    CUW_INNER_RACE_SITES,
    CUW_INNER_RACE_CELLS,
    CUW_INNER_RACE_FREE_LISTS,
    CUW_INNER_SHADOW_CERTIFICATES,
    CUW_INNER_SHADOW_PAGES,
    CUW_INNER_THREAD_POOL
} cuw_inner_lock_kind;

/* Records that this thread takes or releases a lock, and aborts if that breaks the order. */
CUW_SHARED void cuw_inner_lock_note(cuw_inner_lock_kind kind, bool is_taken);

static inline void cuw_inner_lock(pthread_mutex_t *mutex, cuw_inner_lock_kind kind) {
    if (CUW_ASSERTIONS)
        cuw_inner_lock_note(kind, true);
    pthread_mutex_lock(mutex);
}

static inline void cuw_inner_unlock(pthread_mutex_t *mutex, cuw_inner_lock_kind kind) {
    if (CUW_ASSERTIONS)
        cuw_inner_lock_note(kind, false);
    pthread_mutex_unlock(mutex);
}

#endif
