/* Which work happens before which: vector clocks over streams, events and the host.
 *
 * The host is one timeline. Its threads order each other in ways that we cannot see, so what any
 * of them has waited for counts for all. Callers hold CUW_LOCK_ORDER. */
#ifndef CUW_SYNC_CLOCKS_H
#define CUW_SYNC_CLOCKS_H

#include "base/access.h"
#include "device/device.h"

/* How many streams can have unfinished work before all of it is assumed to be ordered. */
enum { CUW_SLOTS = 256 };

typedef struct {
    int slots;
    bool opaque; /* it also waits for something that we cannot see, and perhaps have yet to */
    uint64_t ticks[CUW_SLOTS];
} cuw_clock;

/* A stream, told apart from the default streams of other contexts and threads. */
typedef struct {
    cuw_stream handle;
    uint32_t context; /* 0 if it is not known */
    uintptr_t thread;
    bool blocking;
} cuw_queue;

/* Returns a number that grows by 1 with each enqueued work, and also grows with each wait. */
uint64_t cuw_clocks_version(void);

/* The epoch of new work in the stream. */
cuw_epoch cuw_clocks_enqueue(const cuw_queue *queue);
/* The epoch of work that follows only the host, and that no wait for a device covers. False if
 * half of the slots hold such work. */
bool cuw_clocks_enqueue_request(cuw_epoch *epoch);
/* The stream is destroyed. Its work goes on, but a new stream with its handle does not follow it.
 */
void cuw_clocks_retire(cuw_stream handle);

/* All that comes before the work just enqueued at `now`, and that work. */
void cuw_clocks_read(cuw_epoch now, cuw_clock *clock);
/* The same, with all that the host may have waited for. */
void cuw_clocks_read_assumed(cuw_epoch now, cuw_clock *clock);
/* All work so far in a context, or in all for 0. */
void cuw_clocks_read_all(uint32_t context, cuw_clock *clock);
/* The work just enqueued at `now` waits for `clock`. */
void cuw_clocks_follow(cuw_epoch now, const cuw_clock *clock);
/* The host has waited for `clock`, or, unless `certain`, may have in a way that we cannot see. */
void cuw_clocks_host_follow(const cuw_clock *clock, bool certain);

/* Whether `earlier` comes before the work just enqueued at `now`, or may. */
bool cuw_clocks_ordered(cuw_epoch earlier, cuw_epoch now);
/* Whether all other work does. */
bool cuw_clocks_follows_all(cuw_epoch now);
/* Whether all other work of a device does, by order that we have seen. */
bool cuw_clocks_surely_follows_all(cuw_epoch now);
/* The work just enqueued is a host function; and whether one that may not have run comes before it.
 */
void cuw_clocks_mark_callback(cuw_epoch now);
bool cuw_clocks_follows_callback(cuw_epoch now);
bool cuw_clocks_opaque(cuw_epoch now);
/* Whether the host knows that the work has ended; unless `certain`, whether it may know. */
bool cuw_clocks_done(cuw_epoch epoch, bool certain);
bool cuw_clocks_idle(void);
/* Whether unfinished work may be waiting for the host, so that a wait of our own might never end.
 * It takes the lock itself. */
bool cuw_clocks_may_hang(void);
/* The lowest context above `after` that has unfinished work, or 0. */
uint32_t cuw_clocks_busy_context(uint32_t after);

#endif
