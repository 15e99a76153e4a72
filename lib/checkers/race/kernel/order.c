/* Updates a block's happens-before state at barriers, fences, and strong reads and writes.
 *
 * Flags and locks follow the release/acquire model. A strong write that comes after a fence
 * releases: the writer's vector clock is joined into a clock that is kept for the written address.
 * A strong read of that address acquires: the address's clock is joined into the reader's. Each
 * address has up to two such clocks, selected by `reach`: 0 for what is released to the writer's
 * own block, and 1 for what is released to the whole launch. */
#include "checkers/race/kernel/order.h"
#include "base/assert.h"
#include "base/heap.h"

struct cuw_flag {
    uint64_t address;
    cuw_thread_clock *clock;
    /* The clock released by threads that used data without a fence after taking the lock. Other
     * users of the lock, who find `free_value` or `held_value` there, do not acquire this clock,
     * because either thread could have come first. */
    cuw_thread_clock *unprotected;
    uint64_t free_value, held_value;
    cuw_stamp sighted; /* In `sightings`, the latest read of the address. */
    bool allows_read;
    UT_hash_handle hh;
};

void cuw_flags_clear(cuw_flag **flags) {
    cuw_flag *all = *flags;
    HASH_CLEAR(hh, *flags);
    for (cuw_flag *next; all; all = next) {
        next = all->hh.next;
        cuw_thread_clock_clear(&all->clock);
        cuw_thread_clock_clear(&all->unprotected);
        cuw_heap_free(all);
    }
}

/* The entries of a vector clock are called agents. Each block has one for each thread, then one for
 * each warp, and then one for the whole block. */
enum { FIRST_WARP = CUW_BLOCK_THREADS, WHOLE_BLOCK = FIRST_WARP + CUW_BLOCK_WARPS, AGENTS = 2048 };

static uint64_t first_agent(const cuw_block_order *order, cuw_stamp stamp) {
    return (stamp >> order->block_shift) * AGENTS;
}

unsigned cuw_order_block_shift(uint64_t blocks) {
    return (unsigned)cuw_max(CUW_STAMP_TIME,
                             cuw_min((size_t)__builtin_clzll(blocks), CUW_STAMP_TIME + 31));
}

void cuw_order_start(cuw_block_order *order, unsigned block_shift, uint64_t number) {
    CUW_ASSERT(!order->now && !order->known && !order->knowing_warps && !order->flags);
    order->block_shift = block_shift;
    order->block = (number + 1) << block_shift;
    order->is_lost = order->block >> block_shift != number + 1;
}

/* Joins clocks within a budget, and gives up on the launch when that is exceeded. Where many
 * threads pass through many locks, clocks share few subtrees, and time and memory would explode. */
static void join(cuw_block_order *order, cuw_thread_clock **into, cuw_thread_clock *from) {
    enum { EFFORT_OF_A_JOIN = 64, MOST_EXCESS = 1 << 22 };
    order->effort -= from && order->effort > 0 ? EFFORT_OF_A_JOIN : 0;
    order->is_lost = order->is_lost || !cuw_thread_clock_join(into, from, &order->effort) ||
                     order->effort > MOST_EXCESS;
}

static void add_agent(cuw_block_order *order, cuw_thread_clock **into, unsigned agent,
                      uint32_t time) {
    order->is_lost |= !cuw_thread_clock_raise(into, first_agent(order, order->block) + agent, time);
}

static void join_lane_clocks(cuw_block_order *order, cuw_thread_clock **into, unsigned warp,
                             uint32_t lanes) {
    const cuw_thread_clock *last = NULL;
    CUW_EACH_LANE (lane, lanes & order->knowing[warp]) {
        cuw_thread_clock *own = order->of_thread[warp * CUW_LANES + lane];
        join(order, into, own == last ? NULL : own);
        last = own;
    }
}

/* Replaces the lanes' clocks by `clock`. The caller has merged the old clocks into it, or no longer
 * needs them. */
static void set_lane_clocks(cuw_block_order *order, cuw_thread_clock *clock, unsigned warp,
                            uint32_t lanes) {
    CUW_EACH_LANE (lane, clock ? lanes : lanes & order->knowing[warp]) {
        cuw_thread_clock_clear(&order->of_thread[warp * CUW_LANES + lane]);
        join(order, &order->of_thread[warp * CUW_LANES + lane], clock);
    }
    order->knowing[warp] = clock ? order->knowing[warp] | lanes : order->knowing[warp] & ~lanes;
    order->knowing_warps |= clock ? 1U << warp : 0;
}

static void forget_threads(cuw_block_order *order) {
    CUW_EACH_LANE (warp, order->knowing_warps)
        set_lane_clocks(order, NULL, warp, UINT32_MAX);
    order->knowing_warps = 0;
}

/* Clears only the parts that were used, since most blocks use nothing but whole-block barriers. */
void cuw_order_clear(cuw_block_order *order) {
    forget_threads(order);
    cuw_thread_clock_clear(&order->known);
    for (int i = 0; order->now && i < CUW_NAMED_BARRIERS; i++)
        if (order->of_barrier[i])
            cuw_thread_clock_clear(&order->of_barrier[i]);
    cuw_flags_clear(&order->flags);
    cuw_flags_clear(&order->sightings);
    if (order->has_locks) {
        memset(order->unfenced, 0, sizeof order->unfenced);
        memset(order->exposed, 0, sizeof order->exposed);
    }
    order->has_locks = order->has_used_lock = false;
    if (*order->fenced)
        memset(order->thread_fenced, 0, sizeof order->thread_fenced);
    memset(order->warp_times, 0, sizeof order->warp_times);
    order->now = order->block_time = order->fenced[0] = order->fenced[1] = 0;
}

static uint32_t advance(cuw_block_order *order) {
    order->is_lost |= ++order->now >> (order->block_shift - CUW_STAMP_TIME) != 0;
    return order->now;
}

void cuw_order_fence(cuw_block_order *order, unsigned warp, uint32_t lanes, cuw_ptx_scope scope) {
    order->has_used_lock |= order->has_locks;
    advance(order);
    for (int reach = 0; reach <= (scope != CUW_PTX_BLOCK_SCOPE); reach++) {
        order->fenced[reach] = order->now;
        order->unfenced[reach][warp] &= ~lanes;
        CUW_EACH_LANE (lane, lanes)
            order->thread_fenced[reach][warp * CUW_LANES + lane] = order->now;
    }
}

/* An exchange, such as a shuffle, does not order the lanes' own accesses. But it does share what
 * any lane has acquired with the other lanes, and cooperative groups rely on that. */
void cuw_order_meet(cuw_block_order *order, unsigned warp, uint32_t lanes, cuw_meeting how) {
    cuw_thread_clock *common = NULL;
    if (how == CUW_EXCHANGE && !(lanes & order->knowing[warp]))
        return;
    if (how != CUW_EXCHANGE)
        advance(order);
    join_lane_clocks(order, &common, warp, lanes);
    if (how == CUW_BARRIER_OF_ALL)
        order->warp_times[warp] = order->now;
    CUW_EACH_LANE (lane, how == CUW_BARRIER_OF_SOME ? lanes : 0)
        add_agent(order, &common, warp * CUW_LANES + lane, order->now);
    set_lane_clocks(order, common, warp, lanes);
    cuw_thread_clock_clear(&common);
}

void cuw_order_arrive(cuw_block_order *order, unsigned barrier, unsigned warp) {
    join_lane_clocks(order, &order->of_barrier[barrier], warp, UINT32_MAX);
    add_agent(order, &order->of_barrier[barrier], FIRST_WARP + warp, advance(order));
}

/* Threads that have exited count as having arrived. */
void cuw_order_pass(cuw_block_order *order, unsigned barrier, uint32_t warps, bool are_all) {
    if (are_all) {
        CUW_EACH_LANE (warp, order->knowing_warps)
            join_lane_clocks(order, &order->known, warp, UINT32_MAX);
        forget_threads(order);
        order->block_time = advance(order);
    } else {
        CUW_EACH_LANE (warp, warps)
            cuw_order_arrive(order, barrier, warp);
        CUW_EACH_LANE (warp, warps)
            set_lane_clocks(order, order->of_barrier[barrier], warp, UINT32_MAX);
    }
    cuw_thread_clock_clear(&order->of_barrier[barrier]);
}

static cuw_flag *find_flag(cuw_flag *flags, uint64_t address) {
    cuw_flag *found;
    HASH_FIND(hh, flags, &address, sizeof address, found);
    return found;
}

/* No fence is required after reading a flag, because CUDA's own examples have none. */
void cuw_order_acquire(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                       cuw_flag **of_launch) {
    for (int reach = 0; reach <= (of_launch != NULL); reach++) {
        const cuw_flag *flag = find_flag(reach ? *of_launch : order->flags, found.address);
        if (!flag)
            continue;
        order->has_used_lock |= order->has_locks && order->locks[thread].address == found.address;
        join(order, &order->of_thread[thread], flag->clock);
        if (found.value != flag->free_value && found.value != flag->held_value)
            join(order, &order->of_thread[thread], flag->unprotected);
        order->knowing[thread / CUW_LANES] |= 1U << thread % CUW_LANES;
        order->knowing_warps |= 1U << thread / CUW_LANES;
    }
}

static cuw_flag *find_or_add_flag(cuw_flag **flags, uint64_t address) {
    cuw_flag *flag = find_flag(*flags, address);
    if (flag || !(flag = cuw_heap_alloc(sizeof *flag)))
        return flag;
    flag->address = address;
    HASH_ADD(hh, *flags, address, sizeof address, flag);
    if (flag->hh.tbl)
        return flag;
    cuw_heap_free(flag);
    return NULL;
}

void cuw_order_lock(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                    const cuw_check_site *swap) {
    uint32_t warp = thread / CUW_LANES, lane = 1U << thread % CUW_LANES;
    order->has_locks = true;
    order->locks[thread] = found;
    for (int reach = 0; reach < 2; reach++) {
        bool is_fenced = swap->acquires && (!reach || swap->scope != CUW_PTX_BLOCK_SCOPE);
        order->unfenced[reach][warp] =
            (order->unfenced[reach][warp] & ~lane) | (is_fenced ? 0 : lane);
        order->exposed[reach][warp] &= ~lane;
    }
}

static bool is_exposed(const cuw_block_order *order, int reach, unsigned thread, uint64_t address) {
    return order->exposed[reach][thread / CUW_LANES] >> thread % CUW_LANES & 1 &&
           order->locks[thread].address == address;
}

/* A thread releases the accesses that it made before its own fence. Accesses that precede it
 * through a barrier may have been fenced by any thread: in a common idiom all threads fence, pass a
 * barrier, and then one thread sets the flag. */
void cuw_order_release(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                       cuw_flag **of_launch) {
    unsigned warp = thread / CUW_LANES;
    /* A release to the block is redundant if the release to the launch holds all the same. */
    int first = of_launch && order->fenced[0] == order->fenced[1] &&
                order->thread_fenced[0][thread] == order->thread_fenced[1][thread] &&
                !is_exposed(order, 1, thread, found.address);
    for (int reach = first; reach <= (of_launch != NULL) && order->fenced[reach]; reach++) {
        cuw_flag *flag = find_or_add_flag(reach ? of_launch : &order->flags, found.address);
        if ((order->is_lost |= !flag))
            return;
        cuw_thread_clock **clock = &flag->clock;
        if (is_exposed(order, reach, thread, found.address)) {
            clock = &flag->unprotected;
            flag->free_value = order->locks[thread].value;
            flag->held_value = found.value;
        }
        uint32_t latest = order->fenced[reach];
        CUW_ASSERT(order->thread_fenced[reach][thread] <= latest && latest <= order->now);
        join(order, clock, order->known);
        join(order, clock, order->of_thread[thread]);
        add_agent(order, clock, WHOLE_BLOCK, (uint32_t)cuw_min(order->block_time, latest));
        add_agent(order, clock, FIRST_WARP + warp,
                  (uint32_t)cuw_min(order->warp_times[warp], latest));
        add_agent(order, clock, thread, order->thread_fenced[reach][thread]);
    }
}

void cuw_order_note_strong_read(cuw_block_order *order, uint64_t address, cuw_stamp stamp,
                                bool allows_read) {
    cuw_flag *flag = find_or_add_flag(&order->sightings, address);
    if ((order->is_lost |= !flag))
        return;
    flag->sighted = stamp;
    flag->allows_read = allows_read;
}

bool cuw_order_follows_strong_read(const cuw_warp_order *warp, uint64_t address, cuw_stamp own,
                                   bool reads) {
    const cuw_flag *flag = find_flag(warp->order->sightings, address);
    return flag && (!reads || flag->allows_read) && cuw_order_precedes(warp, flag->sighted, own);
}

bool cuw_order_knows(const cuw_block_order *order, cuw_stamp earlier, unsigned thread) {
    const cuw_thread_clock *clocks[] = {order->known, order->of_thread[thread]};
    uint64_t first = first_agent(order, earlier), other = cuw_stamp_thread(earlier),
             time = (earlier & ~(UINT64_MAX << order->block_shift)) >> CUW_STAMP_TIME;
    for (size_t i = 0; i < CUW_COUNT(clocks); i++)
        if (clocks[i] &&
            (cuw_thread_clock_time(clocks[i], first + WHOLE_BLOCK) > time ||
             cuw_thread_clock_time(clocks[i], first + other) > time ||
             cuw_thread_clock_time(clocks[i], first + FIRST_WARP + other / CUW_LANES) > time))
            return true;
    return false;
}
