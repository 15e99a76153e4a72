#include "ops/wait.h"
#include "base/locks.h"
#include "checkers/race/evidence.h"
#include "checkers/race/watch.h"
#include "checkers/redzone/check.h"
#include "checkers/redzone/quarantine.h"
#include "checkers/uninit/uninit.h"
#include "sync/streams.h"

/* Read before the wait, because what other threads enqueue meanwhile is not waited for. Returns
 * whether the clock is certain. */
static bool read_target(const cuw_wait *wait, cuw_clock *clock) {
    cuw_queue queue;
    bool in_stream = wait->stream && cuw_streams_queue(wait->stream, &queue), certain = true;
    uint32_t context =
        wait->stream || wait->event || wait->every_device ? 0 : cuw_device->context();
    clock->slots = 0;
    clock->opaque = false;
    cuw_lock(CUW_LOCK_ORDER);
    if (in_stream)
        cuw_clocks_read(cuw_clocks_enqueue(&queue), clock);
    else if (wait->event)
        certain = cuw_streams_read_event(wait->event, clock);
    else if (!wait->stream)
        cuw_clocks_read_all(context, clock);
    cuw_unlock(CUW_LOCK_ORDER);
    return certain;
}

/* Returns whether no work is left. */
static bool learn(const cuw_clock *clock, bool certain) {
    cuw_lock(CUW_LOCK_ORDER);
    cuw_clocks_host_follow(clock, certain);
    cuw_watch_settle();
    bool idle = cuw_clocks_idle();
    cuw_unlock(CUW_LOCK_ORDER);
    cuw_downloads_settle();
    cuw_evidence_settle();
    return idle;
}

void cuw_waits_ended(cuw_call *call, const cuw_clock *clock, bool certain) {
    cuw_sweep_after_wait(call, learn(clock, certain));
}

void cuw_check_wait(cuw_call *call, const cuw_wait *wait, const cuw_real_call *real) {
    cuw_clock clock;
    bool certain = read_target(wait, &clock);
    cuw_result result = real           ? real->run(real->arguments)
                        : wait->stream ? cuw_device->stream_synchronize(wait->stream)
                                       : cuw_device->synchronize();
    if (cuw_call_outcome(call, result))
        cuw_waits_ended(call, &clock, certain);
}

void cuw_waits_note(cuw_call *call, const cuw_wait *wait, bool certain) {
    cuw_clock clock;
    certain &= read_target(wait, &clock);
    cuw_waits_ended(call, &clock, certain);
}

cuw_result cuw_waits_like_free(uint32_t context) {
    cuw_clock clock;
    cuw_lock(CUW_LOCK_ORDER);
    cuw_clocks_read_all(context, &clock);
    cuw_unlock(CUW_LOCK_ORDER);
    cuw_result result = cuw_device->wait_like_free(context, cuw_quarantine_take_spent(context));
    learn(&clock, !result); /* after a failure, the real free that follows will wait */
    return result;
}

void cuw_waits_context_ended(uint32_t context) {
    cuw_clock clock;
    cuw_lock(CUW_LOCK_ORDER);
    cuw_clocks_read_all(context, &clock);
    cuw_evidence_spoil(0);
    cuw_clocks_host_follow(&clock, true);
    cuw_unlock(CUW_LOCK_ORDER);
}

cuw_result cuw_waits_like_free_everywhere(uint32_t context) {
    cuw_result result = cuw_waits_like_free(context);
    for (uint32_t other = 0; !result;) {
        cuw_lock(CUW_LOCK_ORDER);
        other = cuw_clocks_busy_context(other);
        cuw_unlock(CUW_LOCK_ORDER);
        if (!other)
            break;
        if (other != context)
            result = cuw_waits_like_free(other);
    }
    return result;
}

bool cuw_waits_may_hang(void) {
    cuw_lock(CUW_LOCK_ORDER);
    bool gated = cuw_clocks_gated();
    cuw_unlock(CUW_LOCK_ORDER);
    return gated;
}
