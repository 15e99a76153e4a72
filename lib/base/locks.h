/* Every lock of the library. */
#ifndef CUW_BASE_LOCKS_H
#define CUW_BASE_LOCKS_H

#include "base/base.h"

/* A thread takes locks only in this order, and calls user code under none of them. */
typedef enum {
    CUW_LOCK_START,
    CUW_LOCK_ENTRANCE, /* the tables of preload/ and dry/ */
    CUW_LOCK_COMPARE,
    CUW_LOCK_QUARANTINE,
    CUW_LOCK_GUARD, /* like the comparison's, it is held while waiting for the device */
    CUW_LOCK_ORDER,
    CUW_LOCK_REGISTRY,
    CUW_LOCK_REPORT,
    CUW_LOCK_BACKEND,
    CUW_LOCK_WATCH,
    CUW_LOCK_STACKS,
    CUW_LOCK_NAMES,
    CUW_LOCK_COUNT
} cuw_lock_id;

CUW_SHARED void cuw_lock(cuw_lock_id lock);
CUW_SHARED void cuw_unlock(cuw_lock_id lock);

/* Around fork(), so that the child inherits whole structures. */
void cuw_lock_all(void);
void cuw_unlock_all(void);

/* Nonzero while this thread runs the library. Hooks pass such a thread's calls straight on. */
CUW_SHARED extern _Thread_local int cuw_inside;

#endif
