/* The locks that exist once in a process. base/threads/inner_locks.h has all the others. */
#ifndef CUW_BASE_LOCKS_H
#define CUW_BASE_LOCKS_H

#include "base/assert.h"
#include <pthread.h>

/* A thread takes locks only in this order, and calls user code under none of them.
 * While it holds an inner lock, it takes none that comes before CUW_LOCK_REGISTRY. */
typedef enum {
    CUW_LOCK_START,
    CUW_LOCK_ENTRANCE, /* the tables of entry/ */
    CUW_LOCK_RUNTIME,  /* what the simulated runtime has registered */
    CUW_LOCK_DRIVER,   /* all objects of the simulated driver */
    CUW_LOCK_COMPARE,
    CUW_LOCK_DOWNLOADS, /* It is held while a finished download is searched. */
    CUW_LOCK_ACCESS,    /* the tables and logs of instrumented kernels */
    CUW_LOCK_QUARANTINE,
    CUW_LOCK_GUARD, /* red zone checks are chosen, sent and collected under it */
    CUW_LOCK_ORDER,
    CUW_LOCK_REGISTRY, /* private to registry/ */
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
/* As pthread_cond_wait. */
void cuw_lock_wait(cuw_lock_id lock, pthread_cond_t *condition);

/* A bit for each lock that this thread holds. Without assertions, only CUW_LOCK_WATCH has one. */
CUW_SHARED unsigned cuw_locks_held(void);
#define CUW_ASSERT_LOCKED(lock) CUW_ASSERT(cuw_locks_held() >> (lock)&1)
#define CUW_ASSERT_UNLOCKED() CUW_ASSERT(!cuw_locks_held())

/* Around fork(), so that the child inherits whole structures. It must not wait for the device, so
 * the locks that are held across such waits are not taken: the child gets new ones, and must drop
 * what they protect. */
void cuw_locks_before_fork(void);
void cuw_locks_after_fork_in_parent(void);
void cuw_locks_after_fork_in_child(void);

#endif
