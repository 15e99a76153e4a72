#include "core/call.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/fault/core_dump.h"
#include "core/launch_log.h"
#include "report/summary.h"
#include "runtime/lifecycle.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool cuw_call_begin(cuw_call *call) {
    call->saved_errno = errno;
    cuw_inside++;
    if (cuw_process_start())
        return true;
    cuw_call_reject(call, CUW_KIND_CUDA_ERROR, "backend=cuda, but there is no GPU: %s",
                    cuw_process_failure());
    call->result = CUW_RESULT_NO_DEVICE;
    return false;
}

void cuw_call_end(cuw_call *call) {
    cuw_inside--;
    errno = call->saved_errno;
}

const cuw_stack *cuw_call_stack(cuw_call *call) {
    if (!call->stack)
        call->stack = cuw_depot_capture(call->file, call->line);
    return call->stack;
}

void cuw_call_report(cuw_call *call, cuw_report *report) {
    if (report->severity == CUW_SEVERITY_ERROR && !call->status)
        call->status = cuw_kind_status(report->kind);
    cuw_report_locate(report, "fault", cuw_call_stack(call));
    cuw_process_submit(report);
}

bool cuw_call_reject(cuw_call *call, cuw_kind kind, const char *format, ...) {
    cuw_report report;
    char message[sizeof report.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cuw_report_init(&report, kind, "%s", message);
    cuw_call_report(call, &report);
    call->result = CUW_RESULT_INVALID_VALUE;
    return false;
}

bool cuw_call_outcome(cuw_call *call, cuw_result result) {
    if (cuw_options.fence && !result && cuw_core_dump_exists())
        result = CUW_RESULT_ILLEGAL_ADDRESS;
    if (cuw_result_is_fault(result)) {
        cuw_launch_log_report_fault(call, result);
        call->status = call->status ? call->status : CUW_ERROR_KERNEL_FAULT;
    }
    if (result && call->is_api && !call->status) {
        cuw_kind kind =
            result == CUW_RESULT_NO_MEMORY ? CUW_KIND_OUT_OF_MEMORY : CUW_KIND_CUDA_ERROR;
        cuw_report report;
        cuw_report_init(&report, kind, "%s failed: %s (CUDA status %d)", call->name,
                        cuw_device->describe(result), result);
        report.severity =
            kind == CUW_KIND_OUT_OF_MEMORY ? CUW_SEVERITY_WARNING : CUW_SEVERITY_ERROR;
        call->status = cuw_kind_status(kind);
        cuw_call_report(call, &report);
    }
    if (result && result != CUW_RESULT_NOT_READY && !call->status)
        cuw_count(CUW_COUNT_REFUSED);
    call->result = result;
    return !result;
}
