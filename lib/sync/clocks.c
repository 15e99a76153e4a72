/* Vector clocks for the work of streams.
 *
 * Each active stream occupies one slot, and a clock has one tick for each slot. Ticks come from a
 * single counter, so a piece of work is identified by an epoch: its slot and its tick. Work happens
 * before a clock if the clock's tick for that slot is at least the work's. Enqueuing work advances
 * the stream's own tick, and waiting joins the awaited clock into the waiter's. Ticks never repeat,
 * so an idle slot can be reused for another stream.
 *
 * The host has two clocks. `known` covers the work that it has certainly waited for. `assumed` also
 * covers what it may have waited for in ways that we cannot see, and is the one that races are
 * judged by, so that they are not false alarms. */
#include "sync/clocks.h"
#include "base/locks.h"
#include "report/summary.h"
#include <string.h>

typedef struct {
    cuw_queue queue;   /* The handle is null once the stream is destroyed. */
    uint64_t callback; /* The tick of the slot's latest host function. */
    bool is_request;
    cuw_clock clock;
} slot;

static slot slots[CUW_SLOTS];
static int used;
static uint64_t last_tick, other_changes;
static cuw_clock known, assumed; /* The host's clocks. `assumed` includes `known`. */

static void join(cuw_clock *into, const cuw_clock *from) {
    CUW_ASSERT(from->slots >= 0 && from->slots <= CUW_SLOTS);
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
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    other_changes++;
    if (certain)
        join(&known, clock);
    join(&assumed, clock);
    for (int i = 0; clock->opaque && i < used; i++)
        join(&assumed, &slots[i].clock);
}

/* Returns a slot for a new stream or request, an idle one if possible. If all are busy, the oldest
 * work is the likeliest to have ended, so the host is assumed to have waited for it. */
static int take_slot(void) {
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
    int index = take_slot();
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
    CUW_ASSERT(index < clock->slots && clock->ticks[index] <= last_tick);
    clock->ticks[index] = ++last_tick;
    return latest(index);
}

bool cuw_clocks_enqueue_request(cuw_epoch *epoch) {
    int pending = 0;
    for (int i = 0; i < used; i++)
        pending += slots[i].is_request && !covers(&known, latest(i));
    if (pending >= CUW_SLOTS / 2)
        return false;
    int index = take_slot();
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
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    const cuw_clock *source = &slots[now.slot].clock;
    memcpy(clock, source, offsetof(cuw_clock, ticks) + (size_t)source->slots * sizeof(uint64_t));
}

void cuw_clocks_read_assumed(cuw_epoch now, cuw_clock *clock) {
    cuw_clocks_read(now, clock);
    join(clock, &assumed);
    clock->opaque = cuw_clocks_opaque(now);
}

void cuw_clocks_follow(cuw_epoch now, const cuw_clock *clock) {
    CUW_ASSERT(now.tick == latest(now.slot).tick);
    join(&slots[now.slot].clock, clock);
}

void cuw_clocks_mark_callback(cuw_epoch now) {
    CUW_ASSERT(now.tick == last_tick && now.tick > slots[now.slot].callback);
    slots[now.slot].callback = now.tick;
}

/* A slot may also hold host functions before its latest one. So if the latest is unfinished, any
 * unfinished work of that slot counts as a host function. */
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
    CUW_ASSERT(!covers(&known, epoch) || covers(&assumed, epoch));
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
