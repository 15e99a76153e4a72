/* Delivers each event to every checker. */
#include "core/events.h"
#include "base/locks.h"

cuw_checker *const *cuw_checkers;

void cuw_emit(const cuw_event *event) {
    CUW_ASSERT_UNLOCKED();
    for (cuw_checker *const *checker = cuw_checkers; checker && *checker; checker++)
        (*checker)(event);
}
