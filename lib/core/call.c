/* Records the stack, the findings and CUDA's result of one call. */
#include "core/call.h"
#include "core/events.h"
#include "core/raise.h"
#include "device/core_dump.h"
#include "report/summary.h"
#include <stdarg.h>
#include <stdio.h>

const cuw_stack *cuw_call_stack(cuw_call *call) {
    if (call && !call->stack)
        call->stack = cuw_depot_capture(call->file, call->line);
    return call ? call->stack : NULL;
}

void cuw_call_report(cuw_call *call, cuw_report *report) {
    cuw_report_complete(report);
    if (report->severity == CUW_SEVERITY_ERROR && !call->status)
        call->status = cuw_kind_status(report->kind);
    report->name = report->name ? report->name : call->name;
    report->stack = cuw_call_stack(call);
    cuw_raise(report);
}

bool cuw_call_reject(cuw_call *call, cuw_kind kind, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cuw_call_report(call, &(cuw_report){CUW_CAUSE_PLAIN, kind, .detail = message});
    call->result = CUW_RESULT_INVALID_VALUE;
    return false;
}

bool cuw_call_outcome(cuw_call *call, cuw_result result) {
    const cuw_core_dump *dump = result ? NULL : cuw_core_dump_read();
    result = dump ? dump->status : result;
    if (cuw_result_is_fault(result)) {
        cuw_emit(&(cuw_event){CUW_EVENT_DEVICE_FAILED, call, .result = result});
        call->status = call->status ? call->status : CUW_ERROR_KERNEL_FAULT;
    }
    if (result && call->is_api && !call->status) {
        bool full = result == CUW_RESULT_NO_MEMORY;
        call->status = full ? CUW_ERROR_OUT_OF_MEMORY : CUW_ERROR_CUDA;
        cuw_call_report(
            call, &(cuw_report){full ? CUW_CAUSE_CALL_OUT_OF_MEMORY : CUW_CAUSE_CALL_FAILED,
                                .detail = cuw_device->describe(result), .count = (uint64_t)result});
    }
    if (result && result != CUW_RESULT_NOT_READY && !call->status)
        cuw_count(CUW_COUNT_REFUSED);
    call->result = result;
    return !result;
}
