/* Which library calls may skip their checks on a GPU. */
#include "ops/library/library_repeats.h"
#include "support/test.h"
#include "sync/streams.h"

static const char scale[] = "scale", add[] = "add";
#define FIRST_STREAM ((cuw_stream)0x100)
#define SECOND_STREAM ((cuw_stream)0x200)

/* Makes a call as the hooks do, and returns whether its checks were skipped. */
static bool is_skipped(const char *function, uintptr_t length, cuw_stream stream) {
    cuw_library_key key = {function, stream, 0, 1, &length};
    if (cuw_library_call_repeats(&key))
        return true;
    ck_assert(cuw_streams_work(stream, NULL));
    cuw_library_call_remember(&key);
    return false;
}

static void begin_series(void) {
    cuw_streams_created(FIRST_STREAM, 1);
    cuw_streams_created(SECOND_STREAM, 1);
    ck_assert(!is_skipped(scale, 64, FIRST_STREAM) && !is_skipped(add, 64, FIRST_STREAM));
    ck_assert(is_skipped(scale, 64, FIRST_STREAM) && is_skipped(add, 64, FIRST_STREAM));
}

TEST_NEEDING(a_call_with_other_arguments_is_no_repeat, HOST_BACKEND) {
    begin_series();
    ck_assert(!is_skipped(scale, 65, FIRST_STREAM) && is_skipped(add, 64, FIRST_STREAM));
    ck_assert(!is_skipped(scale, 64, SECOND_STREAM) && !is_skipped(add, 64, SECOND_STREAM));
}

TEST_CASES(any_other_event_ends_a_series_of_calls, HOST_BACKEND, 3) {
    void *block;
    cuw_clock clock;
    begin_series();
    if (_i == 0) {
        ck_assert(cuw_streams_work(SECOND_STREAM, NULL));
    } else if (_i == 1) {
        cuw_streams_read_wait(&(cuw_wait){.every_device = true}, &clock);
        cuw_streams_waited(&clock, true);
    } else {
        ck_assert(!cuw_malloc(&block, 8) && !cuw_free(block));
    }
    ck_assert(!is_skipped(scale, 64, FIRST_STREAM) && !is_skipped(add, 64, FIRST_STREAM));
    ck_assert(is_skipped(scale, 64, FIRST_STREAM));
}
