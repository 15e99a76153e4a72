#include "device/device.h"

const cuw_backend *cuw_device;
