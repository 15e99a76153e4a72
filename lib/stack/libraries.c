/* Lists the shared libraries that cuwarden recognises, and matches sonames against the lists. */
#include "stack/libraries.h"
#include <string.h>

#define DIGITS "0123456789"

/* Each list has sonames without their ".so" and version. A '#' stands for a version number. */
static const char runtimes[] = "libcuwarden libcuwarden-preload libcudart libcuda libcudafor "
                               "libcudafor# libcudafor_#";

static const char nvidia_libraries[] =
    "libcublas libcublasLt libcublasmp libnvblas libcufft libcufftw libcufftMp libcusparse "
    "libcusparseLt libcusolver libcusolverMg libcusolverMp libcurand libcudss libcutensor "
    "libcutensorMg libcutensorMp libcutensornet libcufile libcufile_rdma libcupti libnccl "
    "libnvshmem libnvshmem_host libnvjpeg libnvjpeg2k libnvoptix "
    /* cuDNN */
    "libcudnn libcudnn_adv libcudnn_adv_infer libcudnn_adv_train libcudnn_cnn libcudnn_cnn_infer "
    "libcudnn_cnn_train libcudnn_ops libcudnn_ops_infer libcudnn_ops_train libcudnn_graph "
    "libcudnn_heuristic libcudnn_engines_precompiled libcudnn_engines_runtime_compiled "
    /* NPP */
    "libnppc libnppial libnppicc libnppidei libnppif libnppig libnppim libnppist libnppisu "
    "libnppitc libnpps "
    /* Parts of the driver's package */
    "libnvidia-eglcore libnvidia-encode libnvidia-fbc libnvidia-glcore libnvidia-gpucomp "
    "libnvidia-ml libnvidia-ngx libnvidia-nvvm libnvidia-opencl libnvidia-opticalflow "
    "libnvidia-ptxjitcompiler libnvidia-rtcore";

static const char frameworks[] =
    /* PyTorch, TensorFlow and JAX */
    "libc10 libc10_cuda libtorch libtorch_cpu libtorch_cuda libtorch_cuda_cpp libtorch_cuda_cu "
    "libtorch_cuda_linalg libtorch_nvshmem libtorch_python libtensorflow libtensorflow_cc "
    "libtensorflow_framework _pywrap_tensorflow_internal libjax_common";

/* These frameworks look for a GPU, and go on without one. */
static const char probing_frameworks[] =
    /* OpenMP and OpenACC */
    "libgomp-plugin-nvptx libomptarget libomptarget.rtl.cuda libnvomp libaccdevice libacccuda "
    "libacccuda# libcudadevice "
    /* Open MPI, MPICH and their transports */
    "libmpi libmpich libmpi_abi libopen-pal libmca_common_cuda libuct_cuda libuct_cuda_gdrcopy "
    "libucm_cuda "
    /* Cray's MPICH, which has a name for each compiler */
    "libmpi_cray libmpi_gnu libmpi_gnu_# libmpi_intel libmpi_nvidia libmpi_aocc libmpi_amd "
    "libmpi_gtl_cuda libmpi_gtl_hsa libmpich_cray libmpich_cray_# libmpich_gnu libmpich_gnu_# "
    "libmpich_intel libmpich_pgi "
    /* IBM's Spectrum MPI */
    "libmpi_ibm libpami libpami_cudahook";

static const char system_libraries[] =
    "libc libc-# libm libm-# libdl libdl-# librt librt-# libpthread libpthread-# ld-# "
    "ld-linux-x86-64 ld-linux-aarch64 ld64 libstdc++ libc++ libc++abi libgcc_s libgfortran libgomp "
    "libomp libiomp5";

/* Returns the length of a soname without its ".so" and version, and without the "-1a2b3c4d" that
 * Python wheels add to the libraries that they bundle. Returns 0 if the name is not that of a
 * shared library. */
static size_t stem_length(const char *soname) {
    enum { HASH_DIGITS = 8 };
    const char *end = strstr(soname, ".so");
    if (!end || (end[3] && end[3] != '.'))
        return 0;
    size_t length = (size_t)(end - soname);
    bool is_bundled = length > HASH_DIGITS && end[-HASH_DIGITS - 1] == '-' &&
                      strspn(end - HASH_DIGITS, DIGITS "abcdef") == HASH_DIGITS;
    return is_bundled ? length - HASH_DIGITS - 1 : length;
}

static bool is_stem(const char *entry, size_t entry_length, const char *soname, size_t length) {
    if (entry[entry_length - 1] != '#')
        return length == entry_length && !memcmp(entry, soname, length);
    size_t fixed = entry_length - 1;
    return length > fixed && !memcmp(entry, soname, fixed) &&
           fixed + strspn(soname + fixed, DIGITS ".") >= length;
}

static bool is_listed(const char *soname, const char *list) {
    size_t length = stem_length(soname);
    while (*list) {
        size_t entry_length = strcspn(list, " ");
        if (is_stem(list, entry_length, soname, length))
            return true;
        list += entry_length + (list[entry_length] == ' ');
    }
    return false;
}

cuw_module_class cuw_libraries_class_of_soname(const char *soname) {
    /* The name of this Spectrum MPI library is so generic that its version must match too. */
    if (!strcmp(soname, "libcollectives.so.3"))
        return CUW_MODULE_FRAMEWORK;
    return is_listed(soname, runtimes)           ? CUW_MODULE_RUNTIME
           : is_listed(soname, nvidia_libraries) ? CUW_MODULE_LIBRARY
           : is_listed(soname, frameworks) || is_listed(soname, probing_frameworks)
               ? CUW_MODULE_FRAMEWORK
               : CUW_MODULE_PROGRAM;
}

bool cuw_libraries_works_without_gpu(const char *soname) {
    return is_listed(soname, probing_frameworks);
}

bool cuw_libraries_is_system(const char *soname) {
    return is_listed(soname, system_libraries);
}

/* Cython gives each extension module a variable that is named after its package and module. */
static bool marks_cupy(const char *symbol) {
    static const char variable[] = "__pyx_module_is_main_";
    static const char *const packages[] = {"cupy__", "cupyx__", "cupy_backends__"};
    if (strncmp(symbol, variable, strlen(variable)) != 0)
        return false;
    for (size_t i = 0; i < CUW_COUNT(packages); i++)
        if (!strncmp(symbol + strlen(variable), packages[i], strlen(packages[i])))
            return true;
    return false;
}

bool cuw_libraries_marks_framework(const char *symbol) {
    static const char *const entry_points[] = {
        /* JAX */
        "GetPjrtApi", "PyInit_xla_extension", "PyInit_cuda_plugin_extension",
        /* libfabric, which is matched by symbol because a user's library could have that name. */
        "fi_getinfo",
        /* The components of Open MPI and Spectrum MPI that use CUDA */
        "mca_accelerator_cuda_component", "mca_btl_smcuda_component", "mca_coll_cuda_component",
        "mca_coll_ibm_component", "mca_osc_pami_component", "mca_pml_pami_component"};
    for (size_t i = 0; i < CUW_COUNT(entry_points); i++)
        if (!strcmp(symbol, entry_points[i]))
            return true;
    return marks_cupy(symbol);
}
