/* Remembers a block's asynchronous copies to and from shared memory until a thread has waited for
 * them. Until then, no barrier orders a copy with other accesses, not even with those of the thread
 * that started it. */
#ifndef CUW_CHECKERS_RACE_KERNEL_ASYNC_COPIES_H
#define CUW_CHECKERS_RACE_KERNEL_ASYNC_COPIES_H

#include "checkers/race/kernel/order.h"

typedef struct cuw_async_copy {
    struct cuw_async_copy *next;
    cuw_stamp stamp;
    uint32_t offset, bytes; /* The range in shared memory. Both are multiples of 4. */
    uint32_t tag;           /* The number of the copy's group, or the offset of its mbarrier. */
    bool writes;
} cuw_async_copy;

typedef struct cuw_async_copies cuw_async_copies;

/* Returns null if memory has run out. */
cuw_async_copies *cuw_async_copies_create(size_t shared_bytes);
void cuw_async_copies_destroy(cuw_async_copies *copies);

/* Returns false if memory has run out. */
bool cuw_async_copies_start(cuw_async_copies *copies, cuw_ptx_copy_queue queue,
                            cuw_async_copy copy);

/* Returns an unfinished copy that an access to these bytes conflicts with, or null. */
const cuw_async_copy *cuw_async_copies_find(const cuw_async_copies *copies, size_t offset,
                                            size_t bytes, bool writes);

/* Applies a commit, a wait or an attachment to an mbarrier (see cuw_copy_event). Calls `ends` for
 * each copy that happens before the thread's later accesses and signals as a result. */
void cuw_async_copies_control(cuw_async_copies *copies, unsigned thread, cuw_copy_event event,
                              cuw_ptx_copy_queue queue, uint32_t operand,
                              void (*ends)(void *data, const cuw_async_copy *copy), void *data);

/* Finishes the copies attached to the mbarrier at this offset, because a thread waits there. */
void cuw_async_copies_await_barrier(cuw_async_copies *copies, size_t offset);

#endif
