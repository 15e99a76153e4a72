#include "device/device.h"

const cuw_backend *cuw_device;

_Thread_local bool cuw_sim_runs_node;
