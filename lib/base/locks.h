/* The locks that exist once in a process. base/threads/inner_locks.h has all the others. */
#ifndef CUW_BASE_LOCKS_H
#define CUW_BASE_LOCKS_H

#include "base/assert.h"
#include <pthread.h>

/* A thread takes locks only in this order, and never calls user code while it holds one. While it
 * holds an inner lock, it takes no lock that comes before CUW_LOCK_REGISTRY. */
typedef enum {
    CUW_LOCK_START,
    CUW_LOCK_ENTRANCE, /* Protects the tables of entry/. */
    CUW_LOCK_RUNTIME,  /* Protects what the simulated runtime has registered. */
    CUW_LOCK_DRIVER,   /* Protects all objects of the simulated driver. */
    CUW_LOCK_COMPARE,
    CUW_LOCK_DOWNLOADS, /* It is held while a finished download is searched. */
    CUW_LOCK_ACCESS,    /* Protects the tables and logs of instrumented kernels. */
    CUW_LOCK_QUARANTINE,
    CUW_LOCK_GUARD, /* It is held while red zone checks are chosen, queued and collected. */
    CUW_LOCK_ORDER,
    CUW_LOCK_REGISTRY, /* It is private to registry/. */
    CUW_LOCK_REPORT,
    CUW_LOCK_CONTEXTS,
    CUW_LOCK_SIMULATOR,
    CUW_LOCK_WATCH,
    CUW_LOCK_STACKS,
    CUW_LOCK_NAMES,
    CUW_LOCK_COUNT
} cuw_lock_id;

CUW_SHARED void cuw_lock(cuw_lock_id lock);
CUW_SHARED void cuw_unlock(cuw_lock_id lock);
/* Calls pthread_cond_wait with a lock that the caller holds. */
void cuw_lock_wait(cuw_lock_id lock, pthread_cond_t *condition);

/* Returns a bit for each lock that this thread holds. Without assertions, only CUW_LOCK_WATCH is
 * tracked. */
CUW_SHARED unsigned cuw_locks_held(void);
#define CUW_ASSERT_LOCKED(lock) CUW_ASSERT(cuw_locks_held() >> (lock)&1)
#define CUW_ASSERT_UNLOCKED() CUW_ASSERT(!cuw_locks_held())

/* These run around fork(), so that the child inherits consistent data. A fork must not wait for the
 * device, so the locks that are held across device waits are not taken. The child reinitialises
 * those locks, and must discard the data that they protect. */
void cuw_locks_before_fork(void);
void cuw_locks_after_fork_in_parent(void);
void cuw_locks_after_fork_in_child(void);

#endif
