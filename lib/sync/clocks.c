#include "sync/clocks.h"
#include "report/summary.h"
#include <string.h>

typedef struct {
    cuw_queue queue;   /* with no handle once destroyed */
    uint64_t callback; /* the tick of its last host function */
    cuw_clock clock;
} lane;

static lane lanes[CUW_LANES];
static int used;
static uint64_t last_tick;
static cuw_clock known, assumed; /* by the host; the second includes the first */

static void join(cuw_clock *into, const cuw_clock *from) {
    for (; into->lanes < from->lanes; into->lanes++)
        into->ticks[into->lanes] = 0;
    for (int i = 0; i < from->lanes; i++)
        into->ticks[i] = cuw_max(into->ticks[i], from->ticks[i]);
    into->opaque |= from->opaque;
}

static bool covers(const cuw_clock *clock, cuw_moment moment) {
    return moment.tick <= (moment.lane < clock->lanes ? clock->ticks[moment.lane] : 0);
}

static cuw_moment latest(int index) {
    return (cuw_moment){lanes[index].clock.ticks[index], index};
}

static bool same_context(uint32_t a, uint32_t b) {
    return a == b || !a || !b;
}

void cuw_clocks_read_all(uint32_t context, cuw_clock *clock) {
    clock->lanes = 0;
    clock->opaque = false;
    for (int i = 0; i < used; i++)
        if (same_context(context, lanes[i].queue.context) && !covers(&known, latest(i)))
            join(clock, &lanes[i].clock);
}

void cuw_clocks_host_follow(const cuw_clock *clock, bool certain) {
    if (certain)
        join(&known, clock);
    join(&assumed, clock);
    for (int i = 0; clock->opaque && i < used; i++)
        join(&assumed, &lanes[i].clock);
}

/* An idle lane if there is one. The oldest work is the likeliest to have ended, so if there is
 * none, that is taken to have. */
static int vacate(void) {
    int oldest = 0;
    for (int i = 0; i < used; i++) {
        if (covers(&known, latest(i)) && (!lanes[i].queue.handle || used == CUW_LANES))
            return i;
        oldest = latest(i).tick < latest(oldest).tick ? i : oldest;
    }
    if (used < CUW_LANES)
        return used++;
    cuw_count(CUW_COUNT_FORGOTTEN);
    cuw_clocks_host_follow(&lanes[oldest].clock, false);
    return oldest;
}

static int lane_of(const cuw_queue *queue) {
    for (int i = 0; i < used; i++)
        if (lanes[i].queue.handle == queue->handle && lanes[i].queue.thread == queue->thread &&
            lanes[i].queue.context == queue->context)
            return i;
    int index = vacate();
    lanes[index].queue = *queue;
    lanes[index].clock = (cuw_clock){.lanes = index + 1};
    return index;
}

/* The legacy stream and the blocking streams of its context wait for each other. */
static bool waits_implicitly(const cuw_queue *waiter, const cuw_queue *other) {
    return waiter->blocking && other->blocking && same_context(waiter->context, other->context) &&
           (waiter->handle == CUW_STREAM_LEGACY || other->handle == CUW_STREAM_LEGACY);
}

cuw_moment cuw_clocks_enqueue(const cuw_queue *queue) {
    int index = lane_of(queue);
    cuw_clock *clock = &lanes[index].clock;
    if (covers(&known, latest(index)))
        clock->opaque = false;
    for (int i = 0; queue->blocking && i < used; i++)
        if (waits_implicitly(queue, &lanes[i].queue) && !covers(clock, latest(i)) &&
            !covers(&known, latest(i)))
            join(clock, &lanes[i].clock);
    clock->ticks[index] = ++last_tick;
    return latest(index);
}

void cuw_clocks_retire(cuw_stream handle) {
    for (int i = 0; i < used; i++)
        if (lanes[i].queue.handle == handle)
            lanes[i].queue.handle = NULL;
}

void cuw_clocks_read(cuw_moment now, cuw_clock *clock) {
    const cuw_clock *source = &lanes[now.lane].clock;
    memcpy(clock, source, offsetof(cuw_clock, ticks) + (size_t)source->lanes * sizeof(uint64_t));
}

void cuw_clocks_follow(cuw_moment now, const cuw_clock *clock) {
    join(&lanes[now.lane].clock, clock);
}

void cuw_clocks_mark_callback(cuw_moment now) {
    lanes[now.lane].callback = now.tick;
}

/* A lane may hold earlier host functions too, so any unfinished work of it counts. */
bool cuw_clocks_follows_callback(cuw_moment now) {
    const cuw_clock *clock = &lanes[now.lane].clock;
    for (int i = 0; i < clock->lanes; i++)
        if (!covers(&known, (cuw_moment){lanes[i].callback, i}) &&
            !covers(&known, (cuw_moment){clock->ticks[i], i}))
            return true;
    return false;
}

bool cuw_clocks_opaque(cuw_moment now) {
    return lanes[now.lane].clock.opaque;
}

bool cuw_clocks_ordered(cuw_moment earlier, cuw_moment now) {
    return covers(&lanes[now.lane].clock, earlier) || covers(&assumed, earlier) ||
           cuw_clocks_opaque(now);
}

bool cuw_clocks_done(cuw_moment moment, bool certain) {
    return covers(certain ? &known : &assumed, moment);
}

bool cuw_clocks_idle(void) {
    for (int i = 0; i < used; i++)
        if (!covers(&known, latest(i)))
            return false;
    return true;
}

bool cuw_clocks_gated(void) {
    for (int i = 0; i < used; i++)
        if (!covers(&known, lanes[i].clock.opaque ? latest(i) : (cuw_moment){lanes[i].callback, i}))
            return true;
    return false;
}

uint32_t cuw_clocks_busy_context(uint32_t after) {
    uint32_t next = 0;
    for (int i = 0; i < used; i++) {
        uint32_t context = lanes[i].queue.context;
        if (context > after && (!next || context < next) && !covers(&known, latest(i)))
            next = context;
    }
    return next;
}
