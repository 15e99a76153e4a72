/* Implements cuw_replay_driver, the driver queries that a replay needs. */
#include "base/budget.h"
#include "entry/preload/driver/code/compiling.h"
#include "entry/preload/driver/code/loaded_code.h"
#include "ops/replay/replay.h"
#include <cuda.h>
#include <unistd.h>

static uintptr_t find_variable(const cuw_loaded_code *code, const char *name) {
    CUdeviceptr address;
    CUresult result =
        code->is_library
            ? HOOK_DRIVER(cuLibraryGetGlobal, &address, NULL, (CUlibrary)code->owner, name)
            : HOOK_DRIVER(cuModuleGetGlobal_v2, &address, NULL, (CUmodule)code->owner, name);
    return result ? 0 : address;
}

static int architecture(void) {
    return hook_architecture_of(hook_current_device());
}

static CUresult poll_event(CUevent event, uint64_t nanoseconds) {
    const uint64_t busy_wait = 2000000;
    __typeof__(cuEventQuery) *query = HOOK_FUNCTION(cuEventQuery);
    uint64_t start = cuw_nanoseconds();
    CUresult result;
    while ((result = query(event)) == CUDA_ERROR_NOT_READY &&
           cuw_nanoseconds() - start < nanoseconds)
        if (cuw_nanoseconds() - start > busy_wait)
            usleep(100);
    return result;
}

/* Waits until a launch in the stream could start, by recording an event and polling it.
 * cuStreamQuery would not be enough: new work also waits for the legacy stream, or in the legacy
 * stream for all blocking streams, and a recorded event waits in the same way. In the relaxed
 * capture mode, these calls do not invalidate a capture. */
static cuw_result await_turn(cuw_stream stream, uint64_t nanoseconds) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUevent event;
    CUresult result = HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    if (result)
        return (cuw_result)result;
    if (!(result = HOOK_DRIVER(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING))) {
        result = HOOK_DRIVER(cuEventRecord, event, stream);
        result = result ? result : poll_event(event, nanoseconds);
        HOOK_DRIVER(cuEventDestroy_v2, event);
    }
    HOOK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    return (cuw_result)result;
}

__attribute__((constructor)) static void answer_replays(void) {
    static const cuw_replay_driver answers = {hook_code_of, find_variable, architecture,
                                              await_turn};
    cuw_replay_driver_queries = &answers;
}
