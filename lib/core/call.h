/* The context and the outcome of one call by the program, whether to the API or through a hook. */
#ifndef CUW_CORE_CALL_H
#define CUW_CORE_CALL_H

#include "device/device.h"
#include "report/finding.h"
#include "stack/depot.h"

typedef struct {
    const char *name;
    /* The call is to the cuw_ API, which stops it at any failed check and also reports CUDA's own
     * failures, since the program cannot see those. The hooks stop only calls that would do
     * harm. */
    bool is_api;
    const char *file;
    int line;

    cuw_status status; /* The status of the first failed check. */
    cuw_result result; /* What CUDA returned, or would have returned. */
    bool is_explained; /* The simulated driver has said why it refuses the call. */

    const cuw_stack *stack;
    int saved_errno;
} cuw_call;

/* The intercepted function and its arguments, for an operation to call in place of the backend. */
typedef struct {
    cuw_result (*run)(const void *arguments);
    const void *arguments;
} cuw_real_call;

/* Returns the call's stack, which is captured on first use, or null if `call` is null. */
CUW_SHARED const cuw_stack *cuw_call_stack(cuw_call *call);

/* Reports a finding with this call's stack, and with its name unless the report has one. The first
 * error sets the call's status. */
CUW_SHARED void cuw_call_report(cuw_call *call, cuw_report *report);
/* Reports an error that needs no more than a message. Returns false. */
CUW_SHARED bool cuw_call_reject(cuw_call *call, cuw_kind kind, const char *format, ...)
    CUW_PRINTF(3, 4);

/* Records CUDA's result, and reports a failure that no check has explained. Returns true on
 * success. */
CUW_SHARED bool cuw_call_outcome(cuw_call *call, cuw_result result);

#endif
