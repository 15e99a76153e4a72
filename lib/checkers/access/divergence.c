/* Reports divergent barriers and warp operations, once for each source line of a launch. */
#include "checkers/access/divergence.h"
#include "base/locks.h"
#include "base/text/names.h"
#include "core/kernels/device_code.h"
#include "core/late.h"

static bool is_known(const cuw_divergences *reported, const cuw_thread_place *place) {
    for (size_t i = 0; i < reported->count; i++)
        if (reported->places[i].function == place->site->function &&
            reported->places[i].location == place->site->location)
            return true;
    return false;
}

static cuw_access_facts facts_of(const cuw_thread_place *place, const cuw_kernel *kernel) {
    return (cuw_access_facts){cuw_device_frames_of(place, kernel),
                              "",
                              {place->thread[0], place->thread[1], place->thread[2]},
                              {place->block[0], place->block[1], place->block[2]}};
}

/* Threads that have once met at different barriers stay out of step, so only a block's first
 * mismatch is informative. It is reported only once in a launch, and not for every block. */
void cuw_divergence_report(cuw_divergences *reported, const cuw_checked_launch *launch,
                           const cuw_thread_place *place, const cuw_thread_place *other,
                           const char *words) {
    if (reported->count == CUW_COUNT(reported->places) || is_known(reported, place) ||
        (other && reported->count))
        return;
    reported->places[reported->count++] =
        (cuw_code_place){place->module, place->site->function, place->site->location};
    cuw_late_report *late = cuw_late_create();
    if (!late)
        return;
    cuw_lock(CUW_LOCK_ACCESS);
    late->threads[0] = facts_of(place, launch->kernel);
    if (other)
        late->threads[1] = facts_of(other, launch->kernel);
    cuw_unlock(CUW_LOCK_ACCESS);
    late->threads->verb = cuw_names_intern(words, strlen(words));
    late->threads->other = other ? &late->threads[1] : NULL;
    late->report = (cuw_report){other ? CUW_CAUSE_DIFFERENT_BARRIERS : CUW_CAUSE_OUTSIDE_MASK,
                                .stack = launch->stack, .access = late->threads};
    cuw_late_add(late);
}
