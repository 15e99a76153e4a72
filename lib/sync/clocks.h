/* The happens-before relation between streams, events and the host, kept in vector clocks.
 *
 * The host counts as one timeline. Its threads order each other in ways that we cannot see, so what
 * any thread has waited for counts for all of them. Callers hold CUW_LOCK_ORDER. */
#ifndef CUW_SYNC_CLOCKS_H
#define CUW_SYNC_CLOCKS_H

#include "base/access.h"
#include "device/device.h"

/* How many streams can have unfinished work. Beyond that, the oldest work is assumed to have
 * ended. */
enum { CUW_SLOTS = 256 };

typedef struct {
    int slots;
    /* The work also waits for something that we cannot see, which may not be enqueued yet. */
    bool opaque;
    uint64_t ticks[CUW_SLOTS];
} cuw_clock;

/* Identifies a stream. Default streams share a handle, so the context and the thread count too. */
typedef struct {
    cuw_stream handle;
    uint32_t context; /* 0 if the context is not known. */
    uintptr_t thread;
    bool blocking;
} cuw_queue;

/* Returns a number that grows by 1 with each enqueued piece of work, and also with each wait. */
uint64_t cuw_clocks_version(void);

/* Adds new work to the stream, and returns its epoch. */
cuw_epoch cuw_clocks_enqueue(const cuw_queue *queue);
/* Sets the epoch of a new MPI request. A request follows only the host, and no wait for a device
 * covers it. Returns false if unfinished requests already hold half of the slots. */
bool cuw_clocks_enqueue_request(cuw_epoch *epoch);
/* Notes that the stream is destroyed. Its work goes on, but a new stream with the same handle is
 * not ordered after that work. */
void cuw_clocks_retire(cuw_stream handle);

/* Copies the clock of the work just enqueued at `now`: that work, and all that precedes it. */
void cuw_clocks_read(cuw_epoch now, cuw_clock *clock);
/* Like cuw_clocks_read, but adds all that the host may have waited for. */
void cuw_clocks_read_assumed(cuw_epoch now, cuw_clock *clock);
/* Sets a clock that covers all unfinished work of a context, or of all contexts for 0. */
void cuw_clocks_read_all(uint32_t context, cuw_clock *clock);
/* Makes the work just enqueued at `now` wait for `clock`. */
void cuw_clocks_follow(cuw_epoch now, const cuw_clock *clock);
/* Notes that the host has waited for `clock`. Unless `certain`, it only may have done so, in a way
 * that we cannot see. */
void cuw_clocks_host_follow(const cuw_clock *clock, bool certain);

/* Tells whether `earlier` happens, or may happen, before the work just enqueued at `now`. */
bool cuw_clocks_ordered(cuw_epoch earlier, cuw_epoch now);
/* Tells whether that is so for all other work. */
bool cuw_clocks_follows_all(cuw_epoch now);
/* Tells whether all other device work happens before `now`, counting only order that we have
 * seen. */
bool cuw_clocks_surely_follows_all(cuw_epoch now);
/* Marks the work just enqueued as a host function. */
void cuw_clocks_mark_callback(cuw_epoch now);
/* Tells whether a host function that may not have run yet precedes the work just enqueued. */
bool cuw_clocks_follows_callback(cuw_epoch now);
/* Tells whether the work just enqueued waits for something that we cannot see. */
bool cuw_clocks_opaque(cuw_epoch now);
/* Tells whether the host knows that the work has ended or, unless `certain`, may know it. */
bool cuw_clocks_done(cuw_epoch epoch, bool certain);
bool cuw_clocks_idle(void);
/* Tells whether unfinished work may be waiting for the host, so that a wait of our own might never
 * end. Unlike the other functions, this one takes the lock itself. */
bool cuw_clocks_may_hang(void);
/* Returns the lowest context above `after` that has unfinished work, or 0. */
uint32_t cuw_clocks_busy_context(uint32_t after);

#endif
