/* Keeps the totals of live device memory for each device and each call site. */
#include "registry/usage.h"
#include "base/heap.h"
#include "base/locks.h"
#include "stack/depot.h"
#include <stdatomic.h>

enum { MAX_DEVICES = 64, LEAST_RISES = 16 };

struct cuw_site_usage {
    uint64_t key;
    cuw_holder now, highest;
    /* The site's usage at the last overall peak. A site that has not changed since that peak held
     * the same as `now`, so this copy is made lazily, at the site's first change after each peak.
     * `peak_seen` is the peak that the copy belongs to. */
    cuw_holder at_peak;
    uint64_t peak_seen;
    cuw_rises rises;
    UT_hash_handle hh;
};

static cuw_site_usage *sites;
static uint64_t live, peak, by_device[MAX_DEVICES];
static _Atomic uint64_t steps;

void cuw_usage_step(void) {
    atomic_fetch_add_explicit(&steps, 1, memory_order_relaxed);
}

void cuw_usage_note_rise(cuw_rises *rises) {
    rises->first = rises->count ? rises->first : steps;
    rises->count += !rises->count || steps > rises->last;
    rises->last = steps;
}

bool cuw_usage_kept_rising(const cuw_rises *rises) {
    return rises->count >= LEAST_RISES && rises->last - rises->first >= steps / 2 &&
           rises->last >= steps - steps / 4;
}

static cuw_site_usage *site_of(const cuw_stack *stack) {
    cuw_site_usage *site;
    HASH_FIND(hh, sites, &stack->site, sizeof stack->site, site);
    if (site || !(site = cuw_heap_alloc(sizeof *site)))
        return site;
    site->key = stack->site;
    site->now.stack = stack;
    HASH_ADD(hh, sites, key, sizeof site->key, site);
    if (site->hh.tbl)
        return site;
    cuw_heap_free(site);
    return NULL;
}

static void change(cuw_site_usage *site, const cuw_block *block, int sign) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REGISTRY);
    uint64_t bytes = sign > 0 ? block->bytes : -block->bytes;
    live += bytes;
    by_device[block->device % MAX_DEVICES] += bytes;
    if (site) {
        CUW_ASSERT(sign > 0 || site->now.blocks > 0);
        if (site->peak_seen != peak)
            site->at_peak = site->now;
        site->peak_seen = peak;
        site->now.bytes += bytes;
        site->now.blocks += (uint64_t)sign;
    }
    peak = cuw_max(peak, live);
}

cuw_site_usage *cuw_usage_add(const cuw_block *block) {
    cuw_site_usage *site = site_of(block->allocated_at);
    change(site, block, 1);
    if (!site)
        return NULL;
    site->now.label = site->now.blocks == 1 || site->now.label == block->label ? block->label : "";
    if (site->now.bytes > site->highest.bytes) {
        site->highest = site->now;
        cuw_usage_note_rise(&site->rises);
    }
    return site;
}

void cuw_usage_subtract(cuw_site_usage *site, const cuw_block *block) {
    change(site, block, -1);
}

void cuw_usage_relabel(cuw_site_usage *site, const char *label) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REGISTRY);
    if (site->now.blocks == 1)
        site->now.label = label;
}

uint64_t cuw_usage_of_device(int device) {
    cuw_lock(CUW_LOCK_REGISTRY);
    uint64_t used = by_device[device % MAX_DEVICES];
    cuw_unlock(CUW_LOCK_REGISTRY);
    return used;
}

static cuw_holder share_of(const cuw_site_usage *site, cuw_holding when) {
    if (when == CUW_HOLDING_GROWING)
        return cuw_usage_kept_rising(&site->rises) && site->now.stack->origin == CUW_MODULE_PROGRAM
                   ? site->highest
                   : (cuw_holder){0};
    return when == CUW_HOLDING_AT_PEAK && site->peak_seen == peak ? site->at_peak : site->now;
}

size_t cuw_usage_holders(cuw_holding when, cuw_holder *holders, size_t most) {
    size_t count = 0;
    cuw_lock(CUW_LOCK_REGISTRY);
    for (const cuw_site_usage *site = sites; site; site = site->hh.next) {
        cuw_holder share = share_of(site, when);
        if (!share.bytes || (count == most && share.bytes <= holders[most - 1].bytes))
            continue;
        size_t at = count < most ? count++ : most - 1;
        for (; at && holders[at - 1].bytes < share.bytes; at--)
            holders[at] = holders[at - 1];
        holders[at] = share;
    }
    cuw_unlock(CUW_LOCK_REGISTRY);
    return count;
}
