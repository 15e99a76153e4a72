/* Remembers the current series of library calls. library_repeats.h describes the algorithm. */
#include "ops/library/library_repeats.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "checkers/stale/pairs.h"
#include "registry/blocks.h"
#include "registry/usage.h"
#include "report/summary.h"
#include "sync/clocks.h"
#include <string.h>

enum { REMEMBERED_CALLS = 16 };

typedef struct {
    const void *function;
    int pointer_mode;
    uintptr_t arguments[CUW_MOST_LIBRARY_ARGUMENTS];
} remembered_call;

/* The current series of calls, under CUW_LOCK_ORDER. */
static struct {
    pthread_t thread;
    cuw_stream stream;
    uint64_t version; /* The value of current_version() after the latest checked call. */
    size_t length;
    remembered_call latest[REMEMBERED_CALLS];
} series;

/* Both terms only grow, so the sum changes whenever either does. */
static uint64_t current_version(void) {
    return cuw_clocks_version() + cuw_blocks_version();
}

static bool continues_series(const cuw_library_key *key) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ORDER);
    return key->version == series.version && key->stream == series.stream &&
           pthread_equal(series.thread, pthread_self());
}

static bool is_in_series(const cuw_library_key *key) {
    for (size_t i = 0; i < cuw_min(series.length, REMEMBERED_CALLS); i++) {
        const remembered_call *known = &series.latest[i];
        if (known->function == key->function && known->pointer_mode == key->pointer_mode &&
            !memcmp(known->arguments, key->arguments, key->count * sizeof *key->arguments))
            return true;
    }
    return false;
}

/* The short path is off under --pinpoint, which checks after every call, and while there are pairs,
 * because a watched host array may change between two calls. */
bool cuw_library_call_repeats(cuw_library_key *key) {
    CUW_ASSERT(key->count <= CUW_MOST_LIBRARY_ARGUMENTS);
    cuw_lock(CUW_LOCK_ORDER);
    key->version = current_version();
    bool is_known = continues_series(key) && is_in_series(key);
    cuw_unlock(CUW_LOCK_ORDER);
    if (!is_known || cuw_options.pinpoint || cuw_pairs_any() ||
        cuw_device->stream_capturing(key->stream))
        return false;
    cuw_usage_step();
    cuw_count(CUW_COUNT_LIBRARY_CALLS);
    return true;
}

/* Enqueueing the call adds 1 to the version. Any other change ends the series. */
void cuw_library_call_remember(const cuw_library_key *key) {
    cuw_lock(CUW_LOCK_ORDER);
    if (current_version() == key->version + 1) {
        if (!continues_series(key))
            series.length = 0;
        series.thread = pthread_self();
        series.stream = key->stream;
        series.version = key->version + 1;
        remembered_call *added = &series.latest[series.length++ % REMEMBERED_CALLS];
        added->function = key->function;
        added->pointer_mode = key->pointer_mode;
        memcpy(added->arguments, key->arguments, key->count * sizeof *key->arguments);
    }
    cuw_unlock(CUW_LOCK_ORDER);
}
