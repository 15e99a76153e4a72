#include "sync/clocks.h"
#include "base/locks.h"
#include "report/summary.h"
#include <string.h>

typedef struct {
    cuw_queue queue;   /* with no handle once destroyed */
    uint64_t callback; /* the tick of its last host function */
    bool is_request;
    cuw_clock clock;
} slot;

static slot slots[CUW_SLOTS];
static int used;
static uint64_t last_tick, other_changes;
static cuw_clock known, assumed; /* by the host; the second includes the first */

static void join(cuw_clock *into, const cuw_clock *from) {
    for (; into->slots < from->slots; into->slots++)
        into->ticks[into->slots] = 0;
    for (int i = 0; i < from->slots; i++)
        into->ticks[i] = cuw_max(into->ticks[i], from->ticks[i]);
    into->opaque |= from->opaque;
}

static bool covers(const cuw_clock *clock, cuw_epoch epoch) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    return epoch.tick <= (epoch.slot < clock->slots ? clock->ticks[epoch.slot] : 0);
}

static cuw_epoch latest(int index) {
    return (cuw_epoch){slots[index].clock.ticks[index], index};
}

static bool has_device_work(int index) {
    return !slots[index].is_request && !covers(&known, latest(index));
}

static bool same_context(uint32_t a, uint32_t b) {
    return a == b || !a || !b;
}

uint64_t cuw_clocks_version(void) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    return last_tick + other_changes;
}

void cuw_clocks_read_all(uint32_t context, cuw_clock *clock) {
    other_changes++;
    clock->slots = 0;
    clock->opaque = false;
    for (int i = 0; i < used; i++)
        if (same_context(context, slots[i].queue.context) && has_device_work(i))
            join(clock, &slots[i].clock);
}

void cuw_clocks_host_follow(const cuw_clock *clock, bool certain) {
    other_changes++;
    if (certain)
        join(&known, clock);
    join(&assumed, clock);
    for (int i = 0; clock->opaque && i < used; i++)
        join(&assumed, &slots[i].clock);
}

/* An idle slot if there is one. The oldest work is the likeliest to have ended, so if there is
 * none, that is taken to have. */
static int vacate(void) {
    int oldest = 0;
    for (int i = 0; i < used; i++) {
        if (covers(&known, latest(i)) && (!slots[i].queue.handle || used == CUW_SLOTS))
            return i;
        oldest = latest(i).tick < latest(oldest).tick ? i : oldest;
    }
    if (used < CUW_SLOTS)
        return used++;
    cuw_count(CUW_COUNT_FORGOTTEN);
    cuw_clocks_host_follow(&slots[oldest].clock, false);
    return oldest;
}

static int slot_of(const cuw_queue *queue) {
    for (int i = 0; i < used; i++)
        if (slots[i].queue.handle == queue->handle && slots[i].queue.thread == queue->thread &&
            slots[i].queue.context == queue->context)
            return i;
    int index = vacate();
    slots[index].queue = *queue;
    slots[index].is_request = false;
    slots[index].clock = (cuw_clock){.slots = index + 1};
    return index;
}

/* The legacy stream and the blocking streams of its context wait for each other. */
static bool waits_implicitly(const cuw_queue *waiter, const cuw_queue *other) {
    return waiter->blocking && other->blocking && same_context(waiter->context, other->context) &&
           (waiter->handle == CUW_STREAM_LEGACY || other->handle == CUW_STREAM_LEGACY);
}

cuw_epoch cuw_clocks_enqueue(const cuw_queue *queue) {
    int index = slot_of(queue);
    cuw_clock *clock = &slots[index].clock;
    if (covers(&known, latest(index)))
        clock->opaque = false;
    for (int i = 0; queue->blocking && i < used; i++)
        if (waits_implicitly(queue, &slots[i].queue) && !covers(clock, latest(i)) &&
            !covers(&known, latest(i)))
            join(clock, &slots[i].clock);
    clock->ticks[index] = ++last_tick;
    return latest(index);
}

bool cuw_clocks_enqueue_request(cuw_epoch *epoch) {
    int pending = 0;
    for (int i = 0; i < used; i++)
        pending += slots[i].is_request && !covers(&known, latest(i));
    if (pending >= CUW_SLOTS / 2)
        return false;
    int index = vacate();
    slots[index] = (slot){.is_request = true, .clock.slots = index + 1};
    slots[index].clock.ticks[index] = ++last_tick;
    *epoch = latest(index);
    return true;
}

void cuw_clocks_retire(cuw_stream handle) {
    other_changes++;
    for (int i = 0; i < used; i++)
        if (slots[i].queue.handle == handle)
            slots[i].queue.handle = NULL;
}

void cuw_clocks_read(cuw_epoch now, cuw_clock *clock) {
    const cuw_clock *source = &slots[now.slot].clock;
    memcpy(clock, source, offsetof(cuw_clock, ticks) + (size_t)source->slots * sizeof(uint64_t));
}

void cuw_clocks_read_assumed(cuw_epoch now, cuw_clock *clock) {
    cuw_clocks_read(now, clock);
    join(clock, &assumed);
    clock->opaque = cuw_clocks_opaque(now);
}

void cuw_clocks_follow(cuw_epoch now, const cuw_clock *clock) {
    join(&slots[now.slot].clock, clock);
}

void cuw_clocks_mark_callback(cuw_epoch now) {
    slots[now.slot].callback = now.tick;
}

/* A slot may hold earlier host functions too, so any unfinished work of it counts. */
bool cuw_clocks_follows_callback(cuw_epoch now) {
    const cuw_clock *clock = &slots[now.slot].clock;
    for (int i = 0; i < clock->slots; i++)
        if (!covers(&known, (cuw_epoch){slots[i].callback, i}) &&
            !covers(&known, (cuw_epoch){clock->ticks[i], i}))
            return true;
    return false;
}

bool cuw_clocks_opaque(cuw_epoch now) {
    return slots[now.slot].clock.opaque;
}

bool cuw_clocks_ordered(cuw_epoch earlier, cuw_epoch now) {
    return covers(&slots[now.slot].clock, earlier) || covers(&assumed, earlier) ||
           cuw_clocks_opaque(now);
}

bool cuw_clocks_follows_all(cuw_epoch now) {
    for (int i = 0; i < used; i++)
        if (!cuw_clocks_ordered(latest(i), now))
            return false;
    return true;
}

bool cuw_clocks_surely_follows_all(cuw_epoch now) {
    for (int i = 0; i < used; i++)
        if (has_device_work(i) && !covers(&slots[now.slot].clock, latest(i)))
            return false;
    return true;
}

bool cuw_clocks_done(cuw_epoch epoch, bool certain) {
    return covers(certain ? &known : &assumed, epoch);
}

bool cuw_clocks_idle(void) {
    for (int i = 0; i < used; i++)
        if (has_device_work(i))
            return false;
    return true;
}

bool cuw_clocks_may_hang(void) {
    bool gated = false;
    cuw_lock(CUW_LOCK_ORDER);
    for (int i = 0; i < used && !gated; i++)
        gated =
            !covers(&known, slots[i].clock.opaque ? latest(i) : (cuw_epoch){slots[i].callback, i});
    cuw_unlock(CUW_LOCK_ORDER);
    return gated;
}

uint32_t cuw_clocks_busy_context(uint32_t after) {
    uint32_t next = 0;
    for (int i = 0; i < used; i++) {
        uint32_t context = slots[i].queue.context;
        if (context > after && (!next || context < next) && !covers(&known, latest(i)))
            next = context;
    }
    return next;
}
