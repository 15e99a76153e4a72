/* Stands in for the CUDA backend in a build without the toolkit. */
#include "device/device.h"

const cuw_backend *cuw_cuda_backend(const char **why) {
    *why = "cuwarden was built without the CUDA toolkit";
    return NULL;
}

const char *cuw_cuda_error_text(cuw_result result) {
    (void)result;
    return "the call failed";
}
