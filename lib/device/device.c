/* Defines the state and helpers that both backends share. */
#include "device/device.h"

const cuw_backend *cuw_device;

_Thread_local bool cuw_sim_runs_node;

const char *cuw_device_status_text(cuw_result result) {
    return cuw_cuda_error_text(result);
}
