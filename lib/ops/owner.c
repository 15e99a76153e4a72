#include "ops/owner.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/names.h"
#include "checkers/leak/leak.h"
#include "ops/free.h"
#include <stdio.h>

typedef struct {
    uintptr_t number;
    const char *name;
    UT_hash_handle hh;
} entry;

/* Under CUW_LOCK_REGISTRY. */
static entry *owners;
static uint32_t last_number;

static entry *find(uintptr_t owner) {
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
        free(added);
    return number;
}

/* Null if there is no such owner. */
static const char *name_of(uintptr_t owner) {
    cuw_lock(CUW_LOCK_REGISTRY);
    const entry *found = find(owner);
    const char *name = found ? found->name : NULL;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return name;
}

bool cuw_owners_exists(uintptr_t owner) {
    return name_of(owner) != NULL;
}

cuw_phrase cuw_owners_name(uint32_t owner) {
    cuw_phrase phrase = {"no owner"};
    const char *name = name_of(owner);
    if (name)
        snprintf(phrase.text, sizeof phrase.text, "owner \"%s\"", name);
    return phrase;
}

/* The base of the owner's first live block that starts after `after`, or 0. */
static uintptr_t next_block(uint32_t owner, uintptr_t after) {
    cuw_lock(CUW_LOCK_REGISTRY);
    cuw_block *block = cuw_blocks_after(after);
    while (block && (block->pooled || block->owner != owner || block->state != CUW_BLOCK_LIVE))
        block = cuw_blocks_next(block);
    uintptr_t base = block ? block->base : 0;
    cuw_unlock(CUW_LOCK_REGISTRY);
    return base;
}

void cuw_owners_destroy(cuw_call *call, uint32_t owner, cuw_leftovers leftovers) {
    for (uintptr_t base = 0; (base = next_block(owner, base));)
        if (cuw_address_find_root(base, true).state == CUW_STATE_LIVE &&
            leftovers == CUW_FREE_LEFTOVERS)
            cuw_check_free(call,
                           &(cuw_free_arguments){.ptr = (void *)base, .how = CUW_RELEASE_ANY});
    cuw_leak_scope scope = {.when = CUW_LEAKS_OF_OWNER, .owner = owner};
    if (leftovers == CUW_REPORT_LEFTOVERS && cuw_leaks_report(&scope, cuw_call_stack(call)))
        call->status = CUW_ERROR_LEAK;
    cuw_lock(CUW_LOCK_REGISTRY);
    entry *found = find(owner);
    if (found)
        HASH_DELETE(hh, owners, found);
    cuw_unlock(CUW_LOCK_REGISTRY);
    free(found);
}
