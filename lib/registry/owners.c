/* Keeps the owners' names in a hash table, by number. */
#include "registry/owners.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/text/names.h"

typedef struct {
    uintptr_t number;
    const char *name;
    UT_hash_handle hh;
} entry;

static entry *owners;
static uint32_t last_number;

static entry *find(uintptr_t owner) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REGISTRY);
    entry *found;
    HASH_FIND(hh, owners, &owner, sizeof owner, found);
    return found;
}

uint32_t cuw_owners_create(const char *name) {
    entry *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return 0;
    added->name = cuw_names_intern(name, CUW_MAX_LABEL);
    cuw_lock(CUW_LOCK_REGISTRY);
    added->number = ++last_number;
    HASH_ADD(hh, owners, number, sizeof added->number, added);
    uint32_t number = added->hh.tbl ? last_number : 0;
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (!number)
        cuw_heap_free(added);
    return number;
}

const char *cuw_owners_name(uintptr_t owner) {
    cuw_lock(CUW_LOCK_REGISTRY);
    const entry *found = find(owner);
    const char *name = found ? found->name : NULL;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return name;
}

void cuw_owners_remove(uint32_t owner) {
    cuw_lock(CUW_LOCK_REGISTRY);
    entry *found = find(owner);
    if (found)
        HASH_DELETE(hh, owners, found);
    cuw_unlock(CUW_LOCK_REGISTRY);
    cuw_heap_free(found);
}
