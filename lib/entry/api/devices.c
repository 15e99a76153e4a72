/* The API's devices and streams. */
#include "allocator/check.h"
#include "entry/api/entry.h"
#include "ops/memory/capacity.h"
#include "ops/reset.h"
#include "ops/wait.h"

cuw_status cuw_set_device_at(int device, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_set_device", site))
        cuw_call_outcome(&call, cuw_device->set_device(device));
    return cuw_api_end(&call);
}

cuw_status cuw_device_synchronize_at(const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_device_synchronize", site))
        cuw_check_wait(&call, &(cuw_wait){0}, NULL);
    return cuw_api_end(&call);
}

cuw_status cuw_device_reset_at(const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_device_reset", site))
        cuw_check_reset(&call, NULL);
    return cuw_api_end(&call);
}

typedef struct {
    cuw_stream *stream;
    unsigned cuda_flags;
} stream_arguments;

static cuw_result create_stream(const void *data) {
    const stream_arguments *arguments = data;
    return cuw_device->stream_create(arguments->stream, arguments->cuda_flags);
}

cuw_status cuw_stream_create_at(cuw_stream *stream, unsigned cuda_flags, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_stream_create", site) &&
        cuw_api_not_null(&call, stream, "the address of the stream") &&
        cuw_call_outcome(&call, cuw_capacity_run(&(cuw_real_call){
                                    create_stream, &(stream_arguments){stream, cuda_flags}})))
        cuw_streams_created(*stream, cuda_flags);
    return cuw_api_end(&call);
}

cuw_status cuw_stream_destroy_at(cuw_stream stream, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_stream_destroy", site) &&
        cuw_api_not_null(&call, stream, "the stream")) {
        cuw_streams_destroyed(stream);
        cuw_call_outcome(&call, cuw_device->stream_destroy(stream));
    }
    return cuw_api_end(&call);
}

cuw_status cuw_stream_synchronize_at(cuw_stream stream, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_stream_synchronize", site))
        cuw_check_wait(&call, &(cuw_wait){.stream = cuw_api_stream(stream, site)}, NULL);
    return cuw_api_end(&call);
}

cuw_status cuw_note_wait_at(cuw_stream waiter, cuw_stream waited, const cuw_site *site) {
    cuw_call call;
    bool all = waited == CUW_ALL_STREAMS;
    if (!cuw_api_begin(&call, "cuw_note_wait", site))
        return cuw_api_end(&call);
    /* The wait may have been for an earlier event, so it is not taken as certain. */
    if (waiter == CUW_ALL_STREAMS || waited == CUW_THE_HOST)
        cuw_call_reject(&call, CUW_KIND_BAD_ARGUMENT, "cuw_note_wait takes the waiter first");
    else if (waiter == CUW_THE_HOST || all)
        cuw_waits_note(
            &call,
            &(cuw_wait){.stream = all ? NULL : cuw_api_stream(waited, site), .every_device = all},
            false);
    else
        cuw_order_wait_stream(cuw_api_stream(waiter, site), cuw_api_stream(waited, site));
    return cuw_api_end(&call);
}

/* This waits through the backend and not through cuw_check_wait, whose quicker check would report
 * the findings first and so hide them from this call's status. */
cuw_status cuw_check_zones_at(const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_check_zones", site) &&
        cuw_call_outcome(&call, cuw_device->synchronize())) {
        if (cuw_redzone_check_all(&call))
            call.status = CUW_ERROR_KERNEL_OVERFLOW;
        cuw_waits_note(&call, &(cuw_wait){0}, true);
    }
    return cuw_api_end(&call);
}

const char *cuw_backend_name(void) {
    cuw_call call;
    const char *name = cuw_api_begin(&call, "cuw_backend_name", NULL) ? cuw_device->name : "none";
    cuw_api_end(&call);
    return name;
}
