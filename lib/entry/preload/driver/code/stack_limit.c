/* Raises the stack size limit of a context, and hooks the calls that set and read that limit. */
#include "entry/preload/driver/code/stack_limit.h"
#include "base/heap.h"
#include "base/locks.h"
#include "entry/preload/driver/hook.h"
#include <cuda.h>

typedef struct raised_limit {
    struct raised_limit *next;
    uint32_t context;
    _Atomic size_t visible_limit; /* The limit that the program believes to be set. */
} raised_limit;

static raised_limit *raised; /* Protected by CUW_LOCK_ENTRANCE. */

static raised_limit *find_current(void) {
    uint32_t context = cuw_device->context();
    raised_limit *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    LL_SEARCH_SCALAR(raised, found, context, context);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return found;
}

/* Our extra parameter can double the size of the smallest frame, so the limit is doubled. If the
 * device has too little memory for that, the limit grows only by the room for the checks. */
static void raise_from_current(raised_limit *own) {
    enum { ROOM_FOR_CHECKS = 512 };
    size_t limit = 0;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    HOOK_DRIVER(cuCtxGetLimit, &limit, CU_LIMIT_STACK_SIZE);
    own->visible_limit = limit;
    if (HOOK_DRIVER(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, 2 * limit + ROOM_FOR_CHECKS))
        HOOK_DRIVER(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, limit + ROOM_FOR_CHECKS);
    HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
}

/* The lock keeps other threads from launching before the limit is raised. */
void hook_raise_stack_limit(void) {
    uint32_t context = cuw_device->context();
    raised_limit *own;
    cuw_lock(CUW_LOCK_ENTRANCE);
    LL_SEARCH_SCALAR(raised, own, context, context);
    if (!own && (own = cuw_heap_alloc(sizeof *own))) {
        own->context = context;
        raise_from_current(own);
        LL_PREPEND(raised, own);
    }
    cuw_unlock(CUW_LOCK_ENTRANCE);
}

typedef struct HOOK_LAYOUT {
    HOOK_NARROW CUlimit limit;
} set_limit_arguments;

void hook_set_limit(hooked *hook) {
    const set_limit_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_may_wait(hook);
    raised_limit *own =
        !hook->call.result && arguments->limit == CU_LIMIT_STACK_SIZE ? find_current() : NULL;
    if (own)
        raise_from_current(own);
}

typedef struct HOOK_LAYOUT {
    size_t *pvalue;
    HOOK_NARROW CUlimit limit;
} get_limit_arguments;

void hook_get_limit(hooked *hook) {
    const get_limit_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook->call.result = hook_forward(hook);
    const raised_limit *own =
        !hook->call.result && arguments->limit == CU_LIMIT_STACK_SIZE ? find_current() : NULL;
    if (own)
        *arguments->pvalue = own->visible_limit;
}
