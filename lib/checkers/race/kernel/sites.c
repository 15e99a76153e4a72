/* The table of a launch's sites, which is searched by instruction and call path, or by number. */
#include "checkers/race/kernel/sites.h"
#include "base/threads/inner_locks.h"

static cuw_traced_site *add_site(cuw_sites *sites, const cuw_warp_access *access) {
    cuw_thread_access first = cuw_warp_access_of(access, (uint32_t)__builtin_ctz(access->lanes));
    cuw_code_place stack[CUW_DEEPEST_PLACE];
    size_t depth = cuw_place_stack(&first.place, stack);
    unsigned number = HASH_COUNT(sites->by_key) + 1, page = number / CUW_SITES_PER_PAGE,
             uses = cuw_warp_access_uses(access);
    if (page == CUW_SITE_PAGES ||
        (!sites->by_number[page] &&
         !(sites->by_number[page] = cuw_heap_alloc(CUW_SITES_PER_PAGE * sizeof(void *)))))
        return NULL;
    cuw_traced_site *added = cuw_heap_alloc(sizeof *added + depth * sizeof *stack);
    if (!added)
        return NULL;
    *added = (cuw_traced_site){
        {access->site, access->path},
        .number = number,
        {cuw_role_of(access->site, uses, false), cuw_role_of(access->site, uses, true)},
        first.space,
        first.pointer,
        first.variable_bytes,
        depth};
    memcpy(added->stack, stack, depth * sizeof *stack);
    HASH_ADD(hh, sites->by_key, key, sizeof added->key, added);
    if (added->hh.tbl)
        return sites->by_number[page][number % CUW_SITES_PER_PAGE] = added;
    cuw_heap_free(added);
    return NULL;
}

const cuw_traced_site *cuw_sites_find(cuw_sites *sites, const cuw_warp_access *access) {
    struct cuw_site_key key;
    memcpy(&key, &(struct cuw_site_key){access->site, access->path}, sizeof key);
    cuw_traced_site *found;
    cuw_inner_lock(&sites->lock, CUW_INNER_RACE_SITES);
    HASH_FIND(hh, sites->by_key, &key, sizeof key, found);
    found = found ? found : add_site(sites, access);
    cuw_inner_unlock(&sites->lock, CUW_INNER_RACE_SITES);
    return found;
}

void cuw_sites_describe(const cuw_traced_site *site, const cuw_kernel *kernel,
                        cuw_access_facts *facts) {
    facts->frames = cuw_device_frames(site->stack, site->depth, kernel);
    facts->verb = cuw_device_verbs[site->key.site->effect];
    facts->base = site->base;
    facts->bytes = site->bytes;
    cuw_device_object(site->key.site->variable, site->space, facts);
}

void cuw_sites_free(cuw_sites *sites) {
    CUW_HASH_FREE(sites->by_key, cuw_heap_free);
    for (size_t i = 0; i < CUW_SITE_PAGES && sites->by_number[i]; i++)
        cuw_heap_free(sites->by_number[i]);
}
