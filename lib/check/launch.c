#include "check/launch.h"
#include "base/options.h"
#include "check/process.h"
#include "report/summary.h"

static void skip(cuw_call *call, const cuw_launch *launch) {
    if (cuw_options.max_launches && cuw_counted(CUW_COUNT_SKIPPED) >= cuw_options.max_launches) {
        cuw_report report;
        cuw_report_init(
            &report, CUW_KIND_LAUNCH_LIMIT,
            "the dry run stops after %zu skipped launches, at %s; leaks were not checked",
            cuw_options.max_launches, launch->name);
        cuw_report_hint(&report, "kernels do not run, so a loop that waits for their results never "
                                 "ends; limit its steps, or raise --max-launches");
        cuw_call_report(call, &report);
        cuw_process_halt();
    }
    cuw_count(CUW_COUNT_SKIPPED);
}

void cuw_check_launch(cuw_call *call, const cuw_launch *launch, const cuw_real_call *real) {
    if (!real) {
        skip(call, launch);
        return;
    }
    cuw_count(CUW_COUNT_LAUNCHES);
    cuw_call_outcome(call, real->run(real->arguments));
}
