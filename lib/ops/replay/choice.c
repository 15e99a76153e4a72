#include "ops/replay/choice.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/stale/pairs.h"
#include "report/summary.h"
#include "sync/streams.h"

/* A replay is due at each site's first launch, and at a kernel's launches 256, 256 * 256 and so on.
 */
enum { GROWTH = 256 };
/* A missing wait or a stale copy involves several launches, and often shows only in a later
 * iteration of a loop. So a program with concurrent streams or mirrored arrays gets bursts of this
 * many replays: at each site's first launches, and after each replay that GROWTH makes due. A burst
 * always takes the first and last blocks, so that the accesses of its launches can overlap. */
enum { BURST = 4 };

/* Each kernel also has one summary record, whose stack is null. */
struct cuw_launch_site {
    struct site_key {
        const cuw_kernel *kernel;
        const cuw_stack *stack;
    } key;
    struct cuw_launch_site *whole; /* This is the kernel's summary record. */
    uint64_t launches;
    uint64_t owed; /* So many replays are due. */
    bool has_been_replayed;
    /* Only a summary record uses the members below. */
    uint64_t next_due, later_replays;
    bool is_given_up, has_outcome, was_delayed;
    UT_hash_handle hh;
};

/* Under CUW_LOCK_ACCESS. */
static cuw_launch_site *sites;
static unsigned left_in_burst;

/* Null if memory has run out. */
static cuw_launch_site *site_of(struct site_key key) {
    cuw_launch_site *site;
    HASH_FIND(hh, sites, &key, sizeof key, site);
    if (site || !(site = cuw_heap_alloc(sizeof *site)))
        return site;
    *site = (cuw_launch_site){key, .owed = cuw_options.replay, .next_due = GROWTH};
    HASH_ADD(hh, sites, key, sizeof key, site);
    if (site->hh.tbl)
        return site;
    cuw_heap_free(site);
    return NULL;
}

cuw_launch_site *cuw_choice_count(const cuw_launch *launch, const cuw_stack *stack) {
    bool is_due = false, is_early = false;
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_launch_site *site = site_of((struct site_key){launch->kernel, stack});
    if (site && !site->whole)
        site->whole = site_of((struct site_key){launch->kernel});
    if (site && site->whole && !site->whole->is_given_up) {
        bool is_in_burst = left_in_burst;
        left_in_burst -= is_in_burst;
        if (++site->whole->launches == site->whole->next_due) {
            site->whole->next_due *= GROWTH;
            site->owed = cuw_options.replay;
            left_in_burst = cuw_pairs_any() || cuw_counted(CUW_COUNT_CONCURRENT) ? BURST : 0;
        }
        is_due = site->owed || is_in_burst;
        is_early = ++site->launches <= BURST;
    }
    cuw_unlock(CUW_LOCK_ACCESS);
    return is_due || (is_early && (cuw_pairs_any() || !cuw_streams_follows_all(launch->stream)))
               ? site
               : NULL;
}

/* Keeps the blocks in order, and each of them once. */
static void add_block(cuw_sample *sample, uint64_t number) {
    size_t at = 0;
    while (at < sample->count && sample->blocks[at] < number)
        at++;
    if (at < sample->count && sample->blocks[at] == number)
        return;
    memmove(&sample->blocks[at + 1], &sample->blocks[at], (sample->count++ - at) * sizeof number);
    sample->blocks[at] = number;
}

/* Adds a block, and one neighbour of it in each dimension. */
static void add_neighbourhood(cuw_sample *sample, const unsigned grid[3], uint64_t number) {
    uint64_t stride = 1;
    add_block(sample, number);
    for (int axis = 0; axis < 3; stride *= grid[axis++])
        if (grid[axis] > 1)
            add_block(sample, number / stride % grid[axis] + 1 < grid[axis] ? number + stride
                                                                            : number - stride);
}

cuw_sample cuw_choice_take(cuw_launch_site *site, const cuw_launch_shape *shape) {
    enum { INSTRUCTIONS = 100000, FEWEST_FOR_A_WARP = 1000 };
    const unsigned *grid = shape->grid, *block = shape->block;
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2],
             warps = ((uint64_t)block[0] * block[1] * block[2] + 31) / 32;
    cuw_sample sample = {0};
    cuw_lock(CUW_LOCK_ACCESS);
    uint64_t turn = site->has_been_replayed && site->owed ? ++site->whole->later_replays : 0;
    site->has_been_replayed = true;
    site->owed -= site->owed > 0;
    cuw_unlock(CUW_LOCK_ACCESS);
    /* The fractions of multiples of the golden ratio spread evenly. */
    add_neighbourhood(&sample, grid,
                      (uint64_t)((__uint128_t)(turn * 0x9e3779b97f4a7c15) * blocks >> 64));
    if (!turn)
        add_neighbourhood(&sample, grid, blocks - 1);
    sample.warp_instructions =
        cuw_options.replay * cuw_max(INSTRUCTIONS / (sample.count * warps), FEWEST_FOR_A_WARP);
    return sample;
}

void cuw_choice_give_up(cuw_launch_site *site) {
    cuw_lock(CUW_LOCK_ACCESS);
    site->whole->is_given_up = true;
    cuw_unlock(CUW_LOCK_ACCESS);
}

static bool set_once(const cuw_launch_site *site, bool *flag) {
    cuw_lock(CUW_LOCK_ACCESS);
    bool is_first = !*flag && !site->whole->has_outcome;
    *flag = true;
    cuw_unlock(CUW_LOCK_ACCESS);
    return is_first;
}

bool cuw_choice_first_outcome(cuw_launch_site *site) {
    return set_once(site, &site->whole->has_outcome);
}

bool cuw_choice_first_delay(cuw_launch_site *site) {
    return set_once(site, &site->whole->was_delayed);
}
