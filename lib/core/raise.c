/* Submits findings, and ends the process under halt_on_error. */
#include "core/raise.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "core/kernels/line_coverage.h"
#include "device/device.h"
#include "registry/blocks.h"
#include "report/submit.h"
#include "report/summary.h"
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void cuw_write_summary(void) {
    cuw_stats device = cuw_blocks_stats(CUW_SPACE_DEVICE);
    cuw_line_coverage_write();
    cuw_submit_close(cuw_device ? cuw_mode()->summary_note : "there is no GPU", &device);
}

void cuw_halt(void) {
    static atomic_flag halting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&halting))
        pause();
    cuw_count(CUW_COUNT_HALTED);
    cuw_write_summary();
    fflush(NULL);
    _exit(cuw_options.exitcode ? (int)cuw_options.exitcode : EXIT_FAILURE);
}

void cuw_react(const cuw_report *report) {
    cuw_submit_notify(report);
    if (report->severity == CUW_SEVERITY_ERROR && cuw_options.halt_on_error &&
        !cuw_process.finishing)
        cuw_halt();
}

void cuw_raise(cuw_report *report) {
    if (cuw_submit_screen(report) && cuw_submit_record(report))
        cuw_react(report);
}
