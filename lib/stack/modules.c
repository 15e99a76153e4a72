#include "stack/modules.h"
#include <fnmatch.h>
#include <string.h>

bool cuw_matches_any(const char *text, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, text, 0))
        patterns++;
    return *patterns != NULL;
}

cuw_module_class cuw_modules_classify(const char *path) {
    static const char *const runtimes[] = {"libcuwarden*.so*", "libcudart*.so*", "libcuda.so*",
                                           "libcudafor*.so*", NULL};
    static const char *const libraries[] = {
        "libcublas*", "libcufft*",    "libcusparse*", "libcusolver*", "libcurand*",  "libcudnn*",
        "libcudss*",  "libcutensor*", "libcufile*",   "libcupti*",    "libnccl*",    "libnvshmem*",
        "libnpp*",    "libnvjpeg*",   "libnvblas*",   "libnvidia-*",  "libnvoptix*", NULL};
    static const char *const frameworks[] = {
        "libc10*",        "libtorch*",       "libtensorflow*", "libgomp-plugin-*",
        "libomptarget*",  "libnvomp*",       "libaccdevice*",  "libacccuda*",
        "libcudadevice*", "libuc[tm]_cuda*", "libfabric.*",    "libmpi.*",
        "libmpich.*",     "libopen-pal*",    "*mca_*cuda*",    NULL};
    static const char *const packages[] = {"*/cupy/*",        "*/cupy_backends/*", "*/jaxlib/*",
                                           "*/jax_plugins/*", "*/tensorflow/*",    NULL};
    const char *name = basename(path);
    if (cuw_matches_any(name, runtimes))
        return CUW_MODULE_RUNTIME;
    if (cuw_matches_any(name, libraries))
        return CUW_MODULE_LIBRARY;
    bool framework = cuw_matches_any(name, frameworks) ||
                     (strstr(name, ".so") && cuw_matches_any(path, packages));
    return framework ? CUW_MODULE_FRAMEWORK : CUW_MODULE_PROGRAM;
}
