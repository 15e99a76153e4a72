/* Filters out harmless conflicts, keeps one example for each pair of sites, and reports them. */
#include "checkers/race/kernel/conflicts.h"
#include "base/locks.h"
#include "base/threads/inner_locks.h"
#include "core/late.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "stack/depot.h"
#include "stack/symbols.h"

/* The one race that is reported for a pair of sites. */
typedef struct {
    cuw_cause cause;
    uint64_t place; /* A global address, or an offset in shared memory. */
    cuw_stamp stamps[2];
} example;

typedef struct cuw_noted_race {
    uint32_t sites; /* The hash key, which combines the two site numbers. */
    UT_hash_handle hh;
    example shown;
    unsigned bytes;
    cuw_thread_access where;
    const cuw_stack *frames[2];
    bool is_judged, is_reported;
} noted_race;

/* Orders races so that the best example comes first. Causes are declared so that the fix for an
 * earlier one also fixes the later ones. The other keys make the choice repeatable. Site numbers
 * are left out, because they depend on how the workers were scheduled. */
static int compare_examples(const example *a, const example *b) {
    uint64_t keys[2][4];
    for (int i = 0; i < 2; i++) {
        const example *race = i ? b : a;
        keys[i][0] = race->cause;
        keys[i][1] = race->place;
        keys[i][2] = race->stamps[1] >> CUW_STAMP_THREAD;
        keys[i][3] = race->stamps[0] >> CUW_STAMP_THREAD;
    }
    for (int k = 0; k < 4; k++)
        if (keys[0][k] != keys[1][k])
            return keys[0][k] < keys[1][k] ? -1 : 1;
    return 0;
}

static int compare_races(const noted_race *a, const noted_race *b) {
    return compare_examples(&a->shown, &b->shown);
}

/* Returns null if memory has run out or the launch has too many racing pairs of sites. That loss is
 * counted once for each launch. */
static noted_race *add_race(cuw_traced_launch *launch, uint32_t sites) {
    enum { MOST_PAIRS = 4096 };
    noted_race *added =
        HASH_COUNT(launch->races) < MOST_PAIRS ? cuw_heap_alloc(sizeof *added) : NULL;
    if (added) {
        added->sites = sites;
        HASH_ADD(hh, launch->races, sites, sizeof sites, added);
    }
    if (added && added->hh.tbl)
        return added;
    cuw_heap_free(added);
    if (!launch->has_lost_races)
        cuw_count(CUW_COUNT_LOST_RACES);
    launch->has_lost_races = true;
    return NULL;
}

void cuw_conflicts_note(cuw_traced_launch *launch, const cuw_touch *touch, cuw_clash clash,
                        cuw_cause cause) {
    const cuw_warp_access *access = touch->access;
    cuw_stamp own = touch->stamp + ((cuw_stamp)clash.lane << CUW_STAMP_THREAD);
    unsigned within = access->offset + clash.within, first = cuw_stamp_site(clash.earlier),
             second = cuw_stamp_site(own);
    bool is_swapped = own < clash.earlier && cause > CUW_CAUSE_RACE_WITH_CACHE;
    example fresh = {cause,
                     access->addresses[clash.lane] + within - access->shared_start,
                     {is_swapped ? own : clash.earlier, is_swapped ? clash.earlier : own}};
    uint32_t sites = (uint32_t)(cuw_min(first, second) * CUW_STAMP_SITES + cuw_max(first, second));
    noted_race *race;
    cuw_inner_lock(&launch->lock, CUW_INNER_RACE_LAUNCH);
    HASH_FIND(hh, launch->races, &sites, sizeof sites, race);
    if (race ? compare_examples(&fresh, &race->shown) < 0
             : (race = add_race(launch, sites)) != NULL) {
        race->is_judged &= race->shown.cause == cause;
        race->shown = fresh;
        race->bytes = clash.bytes;
        race->where = cuw_warp_access_of(access, clash.lane);
        race->where.address += within;
    }
    cuw_inner_unlock(&launch->lock, CUW_INNER_RACE_LAUNCH);
}

/* Tells whether the earlier access came from another lane of this same store. Even lockstep
 * execution does not help there, because one of the values is lost. */
static bool both_store(const cuw_warp_access *access, uint32_t lane, cuw_stamp earlier) {
    uint32_t other = cuw_stamp_thread(earlier) % CUW_LANES;
    return access->values && access->lanes >> other & 1 &&
           access->addresses[other] == access->addresses[lane];
}

static bool is_excused(const cuw_touch *touch, const cuw_role *other, cuw_clash clash,
                       cuw_stamp stamp) {
    const cuw_warp_access *access = touch->access;
    if (other->site->strength && other->site->effect != CUW_PTX_READS && !other->stores_data &&
        cuw_order_follows_strong_read(&touch->order, access->addresses[clash.lane] + access->offset,
                                      stamp, access->site->effect == CUW_PTX_READS))
        return true;
    return access->values && other->site->effect == CUW_PTX_WRITES &&
           !(clash.earlier & CUW_STAMP_OUTDATED) &&
           cuw_stores_same_value(access, clash.lane, clash.within, clash.bytes);
}

static cuw_cause cause_of(const cuw_touch *touch, const cuw_role *other, cuw_clash clash,
                          cuw_distance distance) {
    const cuw_role *own = touch->role;
    if (distance == CUW_OTHER_BLOCK && !own->is_data && !other->is_data)
        return CUW_CAUSE_RACE_OUT_OF_SCOPE;
    bool are_strong = own->site->strength && other->site->strength;
    if (distance == CUW_SAME_WARP &&
        (are_strong || !both_store(touch->access, clash.lane, clash.earlier)))
        return CUW_CAUSE_RACE_IN_WARP;
    if (touch->order.order->has_used_lock)
        return CUW_CAUSE_RACE_UNDER_LOCK;
    return distance == CUW_OTHER_BLOCK ? CUW_CAUSE_RACE_IN_GRID : CUW_CAUSE_RACE_IN_BLOCK;
}

void cuw_conflicts_judge(cuw_traced_launch *launch, const cuw_touch *touch, cuw_clash clash) {
    const cuw_role *other = &cuw_sites_numbered(&launch->sites, cuw_stamp_site(clash.earlier))
                                 ->roles[touch->access->shared_start != 0];
    cuw_stamp stamp = touch->stamp + ((cuw_stamp)clash.lane << CUW_STAMP_THREAD);
    cuw_distance distance = cuw_order_distance(&touch->order, clash.earlier, stamp);
    if (cuw_roles_agree(touch->role, other, distance != CUW_OTHER_BLOCK))
        return;
    cuw_cause cause = cause_of(touch, other, clash, distance);
    if (cause == CUW_CAUSE_RACE_OUT_OF_SCOPE || !is_excused(touch, other, clash, stamp))
        cuw_conflicts_note(launch, touch, clash, cause);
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

/* Tells whether a race between the same two source lines has been reported already. A line has
 * several sites when it is unrolled or inlined. */
static bool repeats_lines(const noted_race *race, const noted_race *first) {
    for (; first != race; first = first->hh.next)
        for (int i = 0; first->is_reported && i < 2; i++)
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
                (race->shown.cause == CUW_CAUSE_RACE_IN_WARP &&
                 cuw_device_is_collective(race->frames[i]));
    return both;
}

static void describe(const cuw_traced_launch *launch, noted_race *race, cuw_late_report *late) {
    const cuw_thread_access *where = &race->where;
    for (int i = 0; i < 2; i++) {
        cuw_stamp stamp = race->shown.stamps[!i];
        cuw_access_facts *facts = &late->threads[i];
        cuw_sites_describe(cuw_sites_numbered(&launch->sites, cuw_stamp_site(stamp)),
                           launch->kernel, facts);
        place_thread(launch, stamp, facts);
        race->frames[i] = facts->frames;
        if (where->variable) {
            facts->base = where->pointer;
            facts->bytes = where->variable_bytes;
            cuw_device_object(where->variable, where->space, facts);
        }
    }
    late->threads[0].other = &late->threads[1];
    bool has_block =
        where->space == CUW_PTX_GLOBAL && cuw_blocks_innermost(where->address, &late->block);
    late->report = (cuw_report){race->shown.cause,
                                .stack = launch->launched_at,
                                has_block ? &late->block : NULL,
                                where->address,
                                race->bytes,
                                .access = late->threads};
}

static void report(const cuw_traced_launch *launch, noted_race *race) {
    cuw_late_report *late = cuw_late_create();
    if (!late)
        return;
    describe(launch, race, late);
    race->is_judged = true;
    if (is_by_design(launch, race))
        cuw_count(CUW_COUNT_LIBRARY_RACES);
    else
        race->is_reported = !repeats_lines(race, launch->races);
    if (race->is_reported)
        cuw_late_add(late);
    else
        cuw_heap_free(late);
}

void cuw_conflicts_report(cuw_traced_launch *launch) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ACCESS);
    cuw_inner_lock(&launch->lock, CUW_INNER_RACE_LAUNCH);
    HASH_SORT(launch->races, compare_races);
    for (noted_race *race = launch->races; race; race = race->hh.next)
        if (!race->is_judged)
            report(launch, race);
    cuw_inner_unlock(&launch->lock, CUW_INNER_RACE_LAUNCH);
}

void cuw_conflicts_free(cuw_traced_launch *launch) {
    CUW_HASH_FREE(launch->races, cuw_heap_free);
    cuw_sites_free(&launch->sites);
}
