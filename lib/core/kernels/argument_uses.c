/* A hash table of how each kernel was seen to use its pointer arguments. */
#include "core/kernels/argument_uses.h"
#include "base/heap.h"
#include "base/locks.h"

typedef struct {
    struct argument {
        const char *symbol;
        unsigned parameter, offset;
    } key;
    unsigned uses;
    UT_hash_handle hh;
} entry;

static entry *entries;

static entry *find(struct argument key) {
    entry *found;
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    HASH_FIND(hh, entries, &key, sizeof key, found);
    return found;
}

void cuw_argument_uses_add(const char *symbol, unsigned parameter, unsigned offset, unsigned uses) {
    struct argument key = {symbol, parameter, offset};
    entry *own = find(key);
    if (!own && (own = cuw_heap_alloc(sizeof *own))) {
        own->key = key;
        HASH_ADD(hh, entries, key, sizeof key, own);
    }
    if (own && own->hh.tbl)
        own->uses |= uses;
    else
        cuw_heap_free(own);
}

unsigned cuw_argument_uses_of(const char *symbol, unsigned parameter, unsigned offset) {
    const entry *found = find((struct argument){symbol, parameter, offset});
    return found ? found->uses : 0;
}
