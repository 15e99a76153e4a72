/* Begins and ends API calls, validates their arguments, and keeps each thread's last status. */
#include "entry/api/entry.h"
#include "report/submit.h"
#include "runtime/exit.h"
#include "runtime/start.h"

enum { LARGEST_STRUCT = 4096 };

_Static_assert(sizeof(cuw_site) == 48 && sizeof(cuw_alloc_options) == 56 &&
                   sizeof(cuw_compare_options) == 88 && sizeof(cuw_compare_result) == 120 &&
                   sizeof(cuw_pointer_info) == 56 && sizeof(cuw_stats) == 56,
               "programs pass these sizes, so they must still be accepted if a struct grows");

static _Thread_local cuw_status last_status;
/* CUDA's result at the latest failure with each status. */
static _Thread_local cuw_result last_results[CUW_ERROR_CUDA + 1];

bool cuw_api_begin(cuw_call *call, const char *name, const cuw_site *site) {
    *call = (cuw_call){.name = name,
                       .is_api = true,
                       .file = site ? site->file : NULL,
                       .line = site ? site->line : 0};
    bool may_use_cuda = cuw_exit_enter_api(), begun = cuw_call_begin(call);
    if (!may_use_cuda) {
        call->status = CUW_ERROR_CUDA;
        call->result = CUW_RESULT_UNLOADING;
    }
    return begun && may_use_cuda &&
           (!site || cuw_api_sized(call, &site->size, sizeof *site, "cuw_site"));
}

cuw_status cuw_api_end(cuw_call *call) {
    cuw_call_end(call);
    cuw_exit_leave_api();
    if (call->status) {
        last_status = call->status;
        last_results[call->status] = call->result;
    }
    return call->status;
}

bool cuw_api_not_null(cuw_call *call, const void *pointer, const char *what) {
    if (!pointer)
        cuw_call_reject(call, CUW_KIND_NULL_POINTER, "%s was given null for %s", call->name, what);
    return pointer != NULL;
}

bool cuw_api_flags(cuw_call *call, unsigned flags, unsigned allowed) {
    return !(flags & ~allowed) ||
           cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT, "%s does not take the flags 0x%x",
                           call->name, flags & ~allowed);
}

bool cuw_api_sized(cuw_call *call, const size_t *size, size_t least, const char *type) {
    return cuw_api_not_null(call, size, type) &&
           ((*size >= least && *size <= LARGEST_STRUCT) ||
            cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT,
                            "%s was given a %s whose size is %zu; start from its _INIT macro",
                            call->name, type, *size));
}

bool cuw_api_has_no_unknown_members(cuw_call *call, const size_t *size, size_t known,
                                    const char *type) {
    for (size_t at = known; at < *size; at++)
        if (((const char *)size)[at])
            return cuw_call_reject(
                call, CUW_KIND_BAD_ARGUMENT,
                "%s was given a %s with a member at offset %zu, which cuwarden " CUW_VERSION
                " does not know",
                call->name, type, at);
    return true;
}

cuw_stream cuw_api_stream(cuw_stream stream, const cuw_site *site) {
    return cuw_stream_resolve(stream, site && site->per_thread_stream);
}

cuw_operand cuw_api_operand(cuw_region region, cuw_side side, const cuw_site *site, int index) {
    return (cuw_operand){region, side, site ? site->room[index] : SIZE_MAX, false};
}

cuw_status cuw_get_last_status(void) {
    cuw_status status = last_status;
    last_status = CUW_OK;
    return status;
}

int cuw_cuda_code(cuw_status status) {
    return cuw_nearest_code_(
        status, (size_t)status < CUW_COUNT(last_results) ? (int)last_results[status] : 0);
}

const cuw_finding *cuw_get_last_finding(void) {
    return cuw_submit_last();
}

void cuw_set_filter(cuw_filter filter, void *user) {
    cuw_submit_set_filter(filter, user);
}

void cuw_set_handler(cuw_handler handler, void *user) {
    cuw_submit_set_handler(handler, user);
}
