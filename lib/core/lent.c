/* A lock-free table of the host memory that system calls are using. */
#include "core/lent.h"
#include <stdatomic.h>

static struct {
    const void *_Atomic borrower; /* Null if the slot is free. */
    _Atomic uintptr_t from, to;
} slots[1024];

static _Atomic size_t slots_used; /* The slots from this index on have never been used. */
/* Set when the table is full. The end of an unrecorded loan cannot be seen, so from then on all
 * memory counts as lent. */
static _Atomic bool has_overflowed;

static bool take_slot(size_t index, const void *borrower) {
    const void *none = NULL;
    if (slots[index].borrower ||
        !atomic_compare_exchange_strong(&slots[index].borrower, &none, borrower))
        return false;
    for (size_t used = slots_used; used <= index;)
        atomic_compare_exchange_weak(&slots_used, &used, index + 1);
    return true;
}

void cuw_lent_add(const void *borrower, uintptr_t start, size_t bytes) {
    for (size_t i = 0; i < CUW_COUNT(slots); i++)
        if (take_slot(i, borrower)) {
            atomic_store_explicit(&slots[i].from, start, memory_order_relaxed);
            slots[i].to = cuw_add(start, bytes);
            return;
        }
    has_overflowed = true;
}

void cuw_lent_return(const void *borrower) {
    for (size_t i = 0; i < slots_used; i++)
        if (slots[i].borrower == borrower) {
            atomic_store_explicit(&slots[i].to, 0, memory_order_relaxed);
            atomic_store_explicit(&slots[i].borrower, NULL, memory_order_release);
        }
}

bool cuw_lent_overlaps(uintptr_t from, uintptr_t to) {
    for (size_t i = 0; i < slots_used; i++)
        if (from < slots[i].to && slots[i].from < to)
            return true;
    return has_overflowed;
}
