/* Keeps the launch counts of kernels and sites. ops/replay/choice.h describes the schedule. */
#include "ops/replay/choice.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "checkers/stale/pairs.h"
#include "report/summary.h"
#include "sync/streams.h"

/* A replay is due at each site's first launch, and at a kernel's launches 256, 256 * 256 and so on.
 */
enum { GROWTH = 256 };
/* A missing wait or a stale copy involves several launches, and often shows only in a later
 * iteration of a loop. So in a program with concurrent streams or pairs, this many consecutive
 * launches are replayed: at the start of each site, and after each replay that GROWTH makes due.
 * Such a burst always takes the first and last blocks, so that the accesses of its launches can
 * overlap. */
enum { BURST = 4 };

/* Recursive host code makes a new call stack for nearly every launch. So once a kernel has this
 * many sites, a new site is replayed only if its number is a power of two. */
enum { MOST_SITES = 32 };

typedef struct {
    const cuw_kernel *key;
    uint64_t launches, next_due, sites;
    uint64_t later_replays; /* The seed that chooses the blocks of a site's later replays. */
    bool has_been_replayed, is_given_up, awaits_others;
    UT_hash_handle hh;
} kernel_record;

struct cuw_launch_site {
    struct site_key {
        const cuw_kernel *kernel;
        const cuw_stack *stack;
        uint64_t block; /* The thread block's three extents, packed. */
    } key;
    kernel_record *kernel;
    uint64_t launches;
    uint64_t owed; /* The number of replays that are due. */
    /* After a replay has been postponed, the site is not tried until `launches` reaches
     * `next_try`. */
    uint64_t next_try, interval;
    bool is_left_out, has_timed_out, has_been_replayed, is_counted_as_unreplayed;
    UT_hash_handle hh;
};

/* CUW_LOCK_ACCESS protects these variables and the records in the tables. */
static kernel_record *kernels;
static cuw_launch_site *sites;
static unsigned left_in_burst;

/* record_of and site_of find or create a record. They return null if memory has run out. */
static kernel_record *record_of(const cuw_kernel *kernel) {
    kernel_record *record;
    HASH_FIND_PTR(kernels, &kernel, record);
    if (record || !(record = cuw_heap_alloc(sizeof *record)))
        return record;
    *record = (kernel_record){kernel, .next_due = GROWTH};
    HASH_ADD_PTR(kernels, key, record);
    if (record->hh.tbl)
        return record;
    cuw_heap_free(record);
    return NULL;
}

static cuw_launch_site *site_of(struct site_key key) {
    cuw_launch_site *site;
    HASH_FIND(hh, sites, &key, sizeof key, site);
    kernel_record *kernel = site ? NULL : record_of(key.kernel);
    if (!kernel || !(site = cuw_heap_alloc(sizeof *site)))
        return site;
    uint64_t number = ++kernel->sites;
    bool is_left_out = number > MOST_SITES * cuw_options.replay && number & (number - 1);
    *site = (cuw_launch_site){key, kernel, .owed = is_left_out ? 0 : cuw_options.replay,
                              .is_left_out = is_left_out};
    HASH_ADD(hh, sites, key, sizeof key, site);
    if (site->hh.tbl)
        return site;
    cuw_heap_free(site);
    return NULL;
}

/* Every launch looks for its site, and a search of the hash table costs several cache misses. So a
 * direct-mapped cache comes first. */
static cuw_launch_site *cached_site_of(struct site_key key) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ACCESS);
    static cuw_launch_site *recent[4096];
    cuw_launch_site **slot = &recent[cuw_hash(&key, sizeof key) % CUW_COUNT(recent)];
    if (!*slot || memcmp(&(*slot)->key, &key, sizeof key) != 0)
        *slot = site_of(key);
    return *slot;
}

/* Counts the launch, and returns whether a replay is due. The caller adds the burst at a site's
 * first launches. */
static bool count_launch(cuw_launch_site *site) {
    kernel_record *kernel = site->kernel;
    bool is_in_burst = left_in_burst;
    left_in_burst -= is_in_burst;
    site->launches++;
    if (++kernel->launches == kernel->next_due) {
        kernel->next_due *= GROWTH;
        site->owed = cuw_options.replay;
        left_in_burst = cuw_pairs_any() || cuw_counted(CUW_COUNT_CONCURRENT) ? BURST : 0;
    }
    return site->owed || is_in_burst;
}

cuw_choice cuw_choice_count(const cuw_launch *launch, const cuw_stack *stack) {
    cuw_choice choice = {0};
    bool is_due = false, is_early = false;
    const unsigned *block = launch->shape.block;
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_launch_site *site = cached_site_of((struct site_key){
        launch->kernel, stack, (uint64_t)block[2] << 32 | (uint64_t)block[1] << 16 | block[0]});
    if (site && !site->kernel->is_given_up) {
        is_due = count_launch(site);
        is_early = site->launches <= BURST && !site->is_left_out;
        choice = (cuw_choice){site->launches >= site->next_try ? site : NULL, site->has_timed_out,
                              site->kernel->awaits_others};
    }
    cuw_unlock(CUW_LOCK_ACCESS);
    if (!is_due && !(is_early && (cuw_pairs_any() || !cuw_streams_follows_all(launch->stream))))
        choice.site = NULL;
    return choice;
}

/* Inserts a block into the sorted sample, unless it is already there. */
static void add_block(cuw_sample *sample, uint64_t number) {
    size_t at = 0;
    while (at < sample->count && sample->blocks[at] < number)
        at++;
    if (at < sample->count && sample->blocks[at] == number)
        return;
    CUW_ASSERT(sample->count < CUW_MOST_SAMPLED_BLOCKS);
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

cuw_sample cuw_choice_blocks(cuw_launch_site *site, const cuw_launch_shape *shape) {
    enum { INSTRUCTIONS = 100000, FEWEST_FOR_A_WARP = 1000 };
    const unsigned *grid = shape->grid, *block = shape->block;
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2],
             warps = ((uint64_t)block[0] * block[1] * block[2] + 31) / 32;
    cuw_sample sample = {0};
    cuw_lock(CUW_LOCK_ACCESS);
    uint64_t turn = site->has_been_replayed && site->owed ? ++site->kernel->later_replays : 0;
    cuw_unlock(CUW_LOCK_ACCESS);
    /* The fractional parts of multiples of the golden ratio spread evenly over the grid. */
    add_neighbourhood(&sample, grid,
                      (uint64_t)((__uint128_t)(turn * 0x9e3779b97f4a7c15) * blocks >> 64));
    /* Add the middle block too, because the first and last may hold only a domain's boundary. */
    if (!turn) {
        add_neighbourhood(&sample, grid, blocks - 1);
        add_block(&sample, ((uint64_t)grid[2] / 2 * grid[1] + grid[1] / 2) * grid[0] + grid[0] / 2);
    }
    sample.warp_instructions =
        cuw_options.replay * cuw_max(INSTRUCTIONS / (sample.count * warps), FEWEST_FOR_A_WARP);
    return sample;
}

void cuw_choice_note_replayed(cuw_launch_site *site) {
    cuw_lock(CUW_LOCK_ACCESS);
    if (!site->kernel->has_been_replayed)
        cuw_count(CUW_COUNT_REPLAYED_KERNELS);
    if (site->is_counted_as_unreplayed)
        cuw_count_back(CUW_COUNT_UNREPLAYED_SITES);
    site->has_been_replayed = site->kernel->has_been_replayed = true;
    site->is_counted_as_unreplayed = false;
    site->owed -= site->owed > 0;
    cuw_unlock(CUW_LOCK_ACCESS);
}

void cuw_choice_put_off(cuw_launch_site *site, cuw_put_off_cause cause) {
    cuw_lock(CUW_LOCK_ACCESS);
    site->interval = cuw_max(2 * site->interval, 1);
    site->next_try = site->launches + site->interval;
    site->has_timed_out |= cause == CUW_WAIT_TIMED_OUT;
    if (cause != CUW_LAUNCH_REFUSED && !site->has_been_replayed &&
        !site->is_counted_as_unreplayed) {
        site->is_counted_as_unreplayed = true;
        cuw_count(CUW_COUNT_UNREPLAYED_SITES);
    }
    cuw_unlock(CUW_LOCK_ACCESS);
}

bool cuw_choice_give_up(cuw_launch_site *site) {
    cuw_lock(CUW_LOCK_ACCESS);
    bool is_first = !site->kernel->is_given_up;
    site->kernel->is_given_up = true;
    cuw_unlock(CUW_LOCK_ACCESS);
    return is_first;
}

void cuw_choice_note_awaiting(cuw_launch_site *site) {
    cuw_lock(CUW_LOCK_ACCESS);
    site->kernel->awaits_others = true;
    cuw_unlock(CUW_LOCK_ACCESS);
}
