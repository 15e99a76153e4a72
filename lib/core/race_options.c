/* Decides from the options and the mode how much race checking is done. */
#include "core/race_options.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "report/rules/severities.h"

/* By default races are checked only if the hooks see every wait. */
bool cuw_race_is_enabled(void) {
    return cuw_options.races == CUW_RACES_AUTO ? cuw_process.has_hooks
                                               : cuw_options.races == CUW_RACES_ON;
}

bool cuw_race_wants_accesses(void) {
    return cuw_race_is_enabled() && !cuw_process.closing &&
           (cuw_mode()->sees_every_access || cuw_mode()->replays) &&
           (cuw_severities_is_on(CUW_KIND_KERNEL_RACE) ||
            cuw_severities_is_on(CUW_KIND_STREAM_RACE));
}
