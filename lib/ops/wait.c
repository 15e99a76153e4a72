/* Updates the vector clocks after waits and ordering calls, and notifies the checkers. */
#include "ops/wait.h"
#include "base/locks.h"
#include "core/events.h"
#include "core/race_options.h"
#include "device/guard.h"
#include "report/summary.h"

/* Tells the checkers that the order of work has changed. Returns its argument. */
static bool announce_order(bool answer) {
    cuw_emit(&(cuw_event){.type = CUW_EVENT_ORDER_LEARNT});
    return answer;
}

void cuw_waits_ended(cuw_call *call, const cuw_clock *clock, bool certain) {
    bool idle = announce_order(cuw_streams_waited(clock, certain));
    cuw_emit(&(cuw_event){CUW_EVENT_WAITED, call, .idle = idle});
}

void cuw_check_wait(cuw_call *call, const cuw_wait *wait, const cuw_real_call *real) {
    cuw_clock clock;
    bool certain = cuw_streams_read_wait(wait, &clock);
    cuw_result result = real           ? real->run(real->arguments)
                        : wait->stream ? cuw_device->stream_synchronize(wait->stream)
                                       : cuw_device->synchronize();
    if (cuw_call_outcome(call, result))
        cuw_waits_ended(call, &clock, certain);
}

void cuw_waits_note(cuw_call *call, const cuw_wait *wait, bool certain) {
    cuw_clock clock;
    certain &= cuw_streams_read_wait(wait, &clock);
    cuw_waits_ended(call, &clock, certain);
}

static cuw_result wait_like_free_in(uint32_t context) {
    cuw_clock clock;
    cuw_streams_read_wait(&(cuw_wait){.context = context, .every_device = !context}, &clock);
    cuw_result result = cuw_device->guard->wait_like_free(context);
    /* After a failure, the real free that follows will wait. */
    announce_order(cuw_streams_waited(&clock, !result));
    return result;
}

cuw_result cuw_waits_like_free(uint32_t context, bool everywhere) {
    cuw_result result = wait_like_free_in(context);
    for (uint32_t other = 0; everywhere && !result;) {
        cuw_lock(CUW_LOCK_ORDER);
        other = cuw_clocks_busy_context(other);
        cuw_unlock(CUW_LOCK_ORDER);
        if (!other)
            break;
        if (other != context)
            result = wait_like_free_in(other);
    }
    return result;
}

bool cuw_order_wait_event(cuw_stream stream, const void *event) {
    return announce_order(cuw_streams_wait_event(stream, event));
}

void cuw_order_wait_stream(cuw_stream stream, cuw_stream earlier) {
    char event = 0;
    cuw_streams_record(&event, earlier, true);
    cuw_order_wait_event(stream, &event);
    cuw_streams_event_destroyed(&event);
}

/* Counts a call that may hide a missing wait, unless it is only captured. Returns its argument. */
static bool count_unseen(bool is_enqueued) {
    if (is_enqueued && cuw_race_is_enabled())
        cuw_count(CUW_COUNT_UNSEEN_ORDER);
    return is_enqueued;
}

/* Only CUW_TELLS_HOST is counted. A call that may wait for unknown work may also signal the host,
 * and is counted then. */
bool cuw_order_unseen(cuw_stream stream, cuw_unseen_order order) {
    bool is_enqueued = announce_order(cuw_streams_note_untracked_order(stream, order));
    return order == CUW_TELLS_HOST ? count_unseen(is_enqueued) : is_enqueued;
}

void cuw_order_tell_host(cuw_stream stream) {
    announce_order(cuw_streams_note_untracked_order(stream, CUW_TELLS_HOST));
}

bool cuw_order_host_function(cuw_stream stream) {
    return count_unseen(announce_order(cuw_streams_host_function(stream)));
}
