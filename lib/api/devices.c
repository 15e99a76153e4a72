/* The API's devices and streams. */
#include "api/entry.h"
#include "check/reset.h"

cuw_status cuw_set_device_at(int device, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_set_device", site))
        cuw_call_outcome(&call, cuw_device->set_device(device));
    return cuw_api_end(&call);
}

cuw_status cuw_device_synchronize_at(const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_device_synchronize", site))
        cuw_call_outcome(&call, cuw_device->synchronize());
    return cuw_api_end(&call);
}

cuw_status cuw_device_reset_at(const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_device_reset", site))
        cuw_check_reset(&call, NULL);
    return cuw_api_end(&call);
}

cuw_status cuw_stream_create_at(cuw_stream *stream, unsigned cuda_flags, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_stream_create", site) &&
        cuw_api_not_null(&call, stream, "the address of the stream"))
        cuw_call_outcome(&call, cuw_device->stream_create(stream, cuda_flags));
    return cuw_api_end(&call);
}

cuw_status cuw_stream_destroy_at(cuw_stream stream, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_stream_destroy", site) &&
        cuw_api_not_null(&call, stream, "the stream"))
        cuw_call_outcome(&call, cuw_device->stream_destroy(stream));
    return cuw_api_end(&call);
}

cuw_status cuw_stream_synchronize_at(cuw_stream stream, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_stream_synchronize", site))
        cuw_call_outcome(&call, cuw_device->stream_synchronize(cuw_api_stream(stream, site)));
    return cuw_api_end(&call);
}

const char *cuw_backend_name(void) {
    cuw_call call;
    const char *name = cuw_api_begin(&call, "cuw_backend_name", NULL) ? cuw_device->name : "none";
    cuw_api_end(&call);
    return name;
}
