#include "checkers/race/conflicts.h"
#include "base/heap.h"
#include "core/late.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "stack/depot.h"
#include "stack/symbols.h"

typedef struct cuw_traced_site {
    struct site_key {
        const cuw_check_site *site;
        uint64_t path;
    } key;
    UT_hash_handle hh;
    unsigned number;
    bool is_only_read;
    cuw_ptx_space space;
    uint64_t base; /* of its variable, or of all of shared memory */
    size_t bytes, depth;
    cuw_code_place stack[];
} traced_site;

typedef struct cuw_noted_race {
    struct cuw_noted_race *next;
    cuw_stamp stamps[2]; /* of the example with the lowest address and then threads */
    uint64_t address;
    unsigned bytes;
    bool is_shared, needs_lockstep;
    cuw_distance distance;
    const cuw_stack *frames[2];
} noted_race;

static const traced_site *site_numbered(const cuw_traced_launch *launch, unsigned number) {
    return launch->by_number[number / CUW_SITES_TO_A_PAGE][number % CUW_SITES_TO_A_PAGE];
}

const cuw_check_site *cuw_conflicts_site(const cuw_traced_launch *launch, unsigned number) {
    return site_numbered(launch, number)->key.site;
}

static uint64_t root_of(uint64_t pointer) {
    cuw_block block;
    return cuw_blocks_holding(pointer, &block) && pointer - block.base < block.bytes ? block.serial
                                                                                     : 0;
}

/* Whether the site reads a block through an argument, and the kernel's stores all go to others. */
static bool is_only_read(const cuw_warp_access *access) {
    uint64_t targets[CUW_MOST_TARGETS], root = 0;
    size_t count;
    if (cuw_class_of(access->site) || access->site->pointer < 0 || access->is_widened ||
        !access->is_aligned || access->bytes >= 64 ||
        !cuw_warp_access_targets(access, targets, &count) ||
        !(root =
              root_of(cuw_warp_access_of(access, (uint32_t)__builtin_ctz(access->lanes)).pointer)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (targets[i] >> 32 && (root_of(targets[i]) == root || !root_of(targets[i])))
            return false;
    return true;
}

static traced_site *add_site(cuw_traced_launch *launch, const cuw_warp_access *access) {
    cuw_thread_access first = cuw_warp_access_of(access, (uint32_t)__builtin_ctz(access->lanes));
    cuw_code_place stack[CUW_DEEPEST_PLACE];
    size_t depth = cuw_place_stack(&first.place, stack);
    unsigned number = HASH_COUNT(launch->sites) + 1, page = number / CUW_SITES_TO_A_PAGE;
    if (page == CUW_SITE_PAGES ||
        (!launch->by_number[page] &&
         !(launch->by_number[page] = cuw_heap_alloc(CUW_SITES_TO_A_PAGE * sizeof(void *)))))
        return NULL;
    traced_site *added = cuw_heap_alloc(sizeof *added + depth * sizeof *stack);
    if (!added)
        return NULL;
    *added = (traced_site){{access->site, access->path},
                           .number = number,
                           is_only_read(access),
                           first.space,
                           access->site->variable ? first.pointer : first.space_start,
                           access->site->variable ? first.variable_bytes : first.space_bytes,
                           depth};
    memcpy(added->stack, stack, depth * sizeof *stack);
    HASH_ADD(hh, launch->sites, key, sizeof added->key, added);
    if (added->hh.tbl)
        return launch->by_number[page][number % CUW_SITES_TO_A_PAGE] = added;
    cuw_heap_free(added);
    return NULL;
}

unsigned cuw_conflicts_number_site(cuw_traced_launch *launch, const cuw_warp_access *access,
                                   bool *only_reads) {
    struct site_key key;
    memcpy(&key, &(struct site_key){access->site, access->path}, sizeof key);
    traced_site *found;
    pthread_mutex_lock(&launch->lock);
    HASH_FIND(hh, launch->sites, &key, sizeof key, found);
    found = found ? found : add_site(launch, access);
    pthread_mutex_unlock(&launch->lock);
    *only_reads = found && found->is_only_read;
    return found ? found->number : 0;
}

static bool have_same_sites(const noted_race *a, const noted_race *b) {
    unsigned first = cuw_stamp_site(a->stamps[0]), second = cuw_stamp_site(a->stamps[1]);
    for (int i = 0; i < 2; i++)
        if (first == cuw_stamp_site(b->stamps[i]) && second == cuw_stamp_site(b->stamps[!i]))
            return a->needs_lockstep == b->needs_lockstep;
    return false;
}

/* The example to show comes first. Sites' numbers depend on the cores, and so do not count. */
static int compare_examples(const noted_race *a, const noted_race *b) {
    uint64_t keys[2][4];
    for (int i = 0; i < 2; i++) {
        const noted_race *race = i ? b : a;
        keys[i][0] = race->needs_lockstep;
        keys[i][1] = race->address;
        keys[i][2] = race->stamps[1] >> CUW_STAMP_THREAD;
        keys[i][3] = race->stamps[0] >> CUW_STAMP_THREAD;
    }
    for (int k = 0; k < 4; k++)
        if (keys[0][k] != keys[1][k])
            return keys[0][k] < keys[1][k] ? -1 : 1;
    return 0;
}

static void note(cuw_traced_launch *launch, noted_race race) {
    enum { MOST_PAIRS = 256 };
    size_t count = 0;
    pthread_mutex_lock(&launch->lock);
    noted_race *known = launch->races;
    for (; known && !have_same_sites(known, &race); known = known->next)
        count++;
    if (known && compare_examples(&race, known) < 0) {
        race.next = known->next;
        *known = race;
    } else if (!known && count < MOST_PAIRS && (known = cuw_heap_alloc(sizeof *known))) {
        *known = race;
        LL_PREPEND(launch->races, known);
    } else if (!launch->races) {
        cuw_count(CUW_COUNT_LOST_FAULTS);
    }
    pthread_mutex_unlock(&launch->lock);
}

/* Running in step does not help two lanes of one store: one value is lost, or one update. */
static bool both_store(const cuw_warp_access *access, uint32_t lane, cuw_stamp earlier) {
    uint32_t other = cuw_stamp_thread(earlier) % CUW_LANES;
    return access->values && access->lanes >> other & 1 &&
           access->addresses[other] == access->addresses[lane];
}

void cuw_conflicts_judge(cuw_traced_launch *launch, const cuw_touch *touch, uint32_t lane,
                         cuw_stamp earlier, unsigned within, unsigned bytes) {
    const cuw_warp_access *access = touch->access;
    const cuw_check_site *own = access->site,
                         *other = cuw_conflicts_site(launch, cuw_stamp_site(earlier));
    cuw_stamp stamp = touch->stamp + ((cuw_stamp)lane << CUW_STAMP_THREAD);
    cuw_distance distance = cuw_order_distance(&touch->order, earlier, stamp);
    bool are_strong = own->strength && other->strength;
    /* Without a fence, volatile data within a warp is no flag but the old way of running in step.
     */
    if (are_strong && (other->strength != CUW_PTX_VOLATILE || distance != CUW_SAME_WARP ||
                       *touch->order.order->fenced))
        return;
    if (!own->strength && other->strength && other->effect != CUW_PTX_READS &&
        cuw_order_has_sighted(&touch->order, access->addresses[lane] + access->offset, stamp))
        return;
    if (cuw_swap_checks_read(cuw_class_of(own), other->strength) ||
        cuw_swap_checks_read(cuw_class_of(other), own->strength) ||
        (access->values && other->effect == CUW_PTX_WRITES && !(earlier & CUW_STAMP_OUTDATED) &&
         cuw_stores_same_value(access, lane, within, bytes)))
        return;
    note(launch, (noted_race){.stamps = {cuw_min(earlier, stamp), cuw_max(earlier, stamp)},
                              access->addresses[lane] + access->offset + within,
                              bytes,
                              access->shared_start != 0,
                              distance == CUW_SAME_WARP &&
                                  (are_strong || !both_store(access, lane, earlier)),
                              distance});
}

void cuw_conflicts_describe_site(const cuw_traced_launch *launch, unsigned number,
                                 cuw_access_facts *facts) {
    const traced_site *site = site_numbered(launch, number);
    facts->frames = cuw_device_frames(site->stack, site->depth, launch->kernel);
    facts->verb = cuw_device_verbs[site->key.site->effect];
    facts->base = site->base;
    facts->bytes = site->bytes;
    cuw_device_object(site->key.site->variable, site->space, facts);
}

static void place_thread(const cuw_traced_launch *launch, cuw_stamp stamp,
                         cuw_access_facts *facts) {
    uint64_t thread = cuw_stamp_thread(stamp), block = (stamp >> launch->block_shift) - 1;
    for (int axis = 0; axis < 3; axis++) {
        facts->thread[axis] = (unsigned)(thread % launch->block[axis]);
        facts->block[axis] = (unsigned)(block % launch->grid[axis]);
        thread /= launch->block[axis];
        block /= launch->grid[axis];
    }
}

static bool have_same_line(const cuw_stack *a, const cuw_stack *b) {
    return a == b || (a && b && a->given->at->line && a->given->at->line == b->given->at->line &&
                      a->given->at->file == b->given->at->file);
}

static bool repeats_lines(const noted_race *race, const noted_race *first) {
    for (; first != race; first = first->next)
        for (int i = 0; i < 2; i++)
            if (have_same_line(first->frames[0], race->frames[i]) &&
                have_same_line(first->frames[1], race->frames[!i]))
                return true;
    return false;
}

static bool is_by_design(const cuw_traced_launch *launch, const noted_race *race) {
    bool both = true;
    for (int i = 0; i < 2; i++)
        both &= cuw_device_is_algorithm(race->frames[i], launch->kernel) ||
                cuw_device_is_group_scratch(race->frames[i]) ||
                (race->needs_lockstep && cuw_device_is_collective(race->frames[i]));
    return both;
}

static void report(const cuw_traced_launch *launch, noted_race *race) {
    static const cuw_cause causes[] = {CUW_CAUSE_RACE_IN_BLOCK, CUW_CAUSE_RACE_IN_BLOCK,
                                       CUW_CAUSE_RACE_IN_GRID};
    cuw_late_report *late = cuw_late_create();
    if (!late)
        return;
    for (int i = 0; i < 2; i++) {
        cuw_conflicts_describe_site(launch, cuw_stamp_site(race->stamps[!i]), &late->threads[i]);
        place_thread(launch, race->stamps[!i], &late->threads[i]);
        race->frames[i] = late->threads[i].frames;
    }
    late->threads[0].other = &late->threads[1];
    late->report =
        (cuw_report){race->needs_lockstep ? CUW_CAUSE_RACE_IN_WARP : causes[race->distance],
                     .stack = launch->launched_at,
                     .block = !race->is_shared && cuw_blocks_innermost(race->address, &late->block)
                                  ? &late->block
                                  : NULL,
                     .address = race->address,
                     .size = race->bytes,
                     .access = late->threads};
    if (repeats_lines(race, launch->races) || is_by_design(launch, race))
        cuw_heap_free(late);
    else
        cuw_late_add(late);
}

void cuw_conflicts_report(cuw_traced_launch *launch) {
    LL_SORT(launch->races, compare_examples);
    for (noted_race *race = launch->races; race; race = race->next)
        report(launch, race);
}

void cuw_conflicts_free(cuw_traced_launch *launch) {
    traced_site *sites = launch->sites;
    HASH_CLEAR(hh, launch->sites);
    for (traced_site *next; sites; sites = next) {
        next = sites->hh.next;
        cuw_heap_free(sites);
    }
    for (size_t i = 0; i < CUW_SITE_PAGES && launch->by_number[i]; i++)
        cuw_heap_free(launch->by_number[i]);
    for (noted_race *race; (race = launch->races); cuw_heap_free(race))
        launch->races = race->next;
}
