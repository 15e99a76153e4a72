/* One call of the program, through whichever entrance, and its verdict. */
#ifndef CUW_CORE_CALL_H
#define CUW_CORE_CALL_H

#include "device/device.h"
#include "report/finding.h"
#include "stack/depot.h"

typedef struct {
    const char *name;
    /* The API stops a call at any failed check, and reports CUDA's own failures, which the program
     * cannot see. The other entrances stop only what would do harm. */
    bool is_api;
    const char *file;
    int line;

    cuw_status status; /* the first failed check */
    cuw_result result; /* what CUDA answered, or would have */
    bool is_explained; /* The simulated driver has said why it refuses the call. */

    const cuw_stack *stack;
    int saved_errno;
} cuw_call;

/* The real call, when it is not the backend's. */
typedef struct {
    cuw_result (*run)(const void *arguments);
    const void *arguments;
} cuw_real_call;

/* Null for a null call. */
CUW_SHARED const cuw_stack *cuw_call_stack(cuw_call *call);

/* Reports a finding at this call, and by default in its name. An error becomes its status. */
CUW_SHARED void cuw_call_report(cuw_call *call, cuw_report *report);
/* Reports an error that needs no more than a message. Returns false. */
CUW_SHARED bool cuw_call_reject(cuw_call *call, cuw_kind kind, const char *format, ...)
    CUW_PRINTF(3, 4);

/* Records CUDA's answer, and reports a failure that no check has explained. True on success. */
CUW_SHARED bool cuw_call_outcome(cuw_call *call, cuw_result result);

#endif
