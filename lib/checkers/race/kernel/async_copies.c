/* Tracks a block's unfinished asynchronous copies, by thread and by word of shared memory. */
#include "checkers/race/kernel/async_copies.h"
#include "base/heap.h"

enum { WORD = 4 };

typedef struct {
    cuw_async_copy *newest;
    /* The number of committed groups, which is also the number of the open group. */
    uint32_t committed;
} copy_queue;

struct cuw_async_copies {
    copy_queue queues[CUW_BLOCK_THREADS][CUW_PTX_COPY_QUEUES];
    cuw_async_copy *attached; /* Copies that finish when a thread waits at their mbarrier. */
    size_t word_count;
    const cuw_async_copy *by_word[]; /* The latest copy of each word of shared memory, or null. */
};

cuw_async_copies *cuw_async_copies_create(size_t shared_bytes) {
    size_t count = shared_bytes / WORD + 1;
    cuw_async_copies *copies = cuw_heap_alloc(sizeof *copies + count * sizeof(void *));
    if (copies)
        copies->word_count = count;
    return copies;
}

static void free_list(cuw_async_copy *list) {
    for (cuw_async_copy *next; list; list = next) {
        next = list->next;
        cuw_heap_free(list);
    }
}

void cuw_async_copies_destroy(cuw_async_copies *copies) {
    if (!copies)
        return;
    for (size_t thread = 0; thread < CUW_BLOCK_THREADS; thread++)
        for (int queue = 0; queue < CUW_PTX_COPY_QUEUES; queue++)
            free_list(copies->queues[thread][queue].newest);
    free_list(copies->attached);
    cuw_heap_free(copies);
}

static size_t end_word(const cuw_async_copies *copies, size_t offset, size_t bytes) {
    return cuw_min((offset + bytes + WORD - 1) / WORD, copies->word_count);
}

bool cuw_async_copies_start(cuw_async_copies *copies, cuw_ptx_copy_queue queue,
                            cuw_async_copy copy) {
    copy_queue *own = &copies->queues[cuw_stamp_thread(copy.stamp)][queue];
    cuw_async_copy *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return false;
    *added = copy;
    added->tag = own->committed;
    LL_PREPEND(own->newest, added);
    for (size_t i = copy.offset / WORD; i < end_word(copies, copy.offset, copy.bytes); i++)
        copies->by_word[i] = added;
    return true;
}

const cuw_async_copy *cuw_async_copies_find(const cuw_async_copies *copies, size_t offset,
                                            size_t bytes, bool writes) {
    for (size_t i = offset / WORD; i < end_word(copies, offset, bytes); i++)
        if (copies->by_word[i] && (writes || copies->by_word[i]->writes))
            return copies->by_word[i];
    return NULL;
}

static void forget(cuw_async_copies *copies, cuw_async_copy *copy) {
    for (size_t i = copy->offset / WORD; i < end_word(copies, copy->offset, copy->bytes); i++)
        if (copies->by_word[i] == copy)
            copies->by_word[i] = NULL;
    cuw_heap_free(copy);
}

void cuw_async_copies_control(cuw_async_copies *copies, unsigned thread, cuw_copy_event event,
                              cuw_ptx_copy_queue queue, uint32_t operand,
                              void (*ends)(void *data, const cuw_async_copy *copy), void *data) {
    copy_queue *own = &copies->queues[thread][queue];
    if (event == CUW_COPIES_COMMITTED) {
        own->committed++;
        return;
    }
    cuw_async_copy **link = &own->newest;
    while (event == CUW_COPIES_AWAITED && *link && own->committed - (*link)->tag <= operand)
        link = &(*link)->next;
    for (cuw_async_copy *copy; (copy = *link);) {
        *link = copy->next;
        ends(data, copy);
        if (event == CUW_COPIES_AWAITED) {
            forget(copies, copy);
        } else {
            copy->tag = operand;
            LL_PREPEND(copies->attached, copy);
        }
    }
}

void cuw_async_copies_await_barrier(cuw_async_copies *copies, size_t offset) {
    for (cuw_async_copy **link = &copies->attached, *copy; (copy = *link);)
        if (copy->tag != offset) {
            link = &copy->next;
        } else {
            *link = copy->next;
            forget(copies, copy);
        }
}
