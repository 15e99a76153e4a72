/* Classifies frames as the user's or not, by their module, function name and source path. */
#include "stack/foreign.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A folder of a library's headers, and a file that the library always has in it. */
typedef struct {
    const char *folder, *landmark;
} header_folder;

static bool exists_in(const char *folder, size_t length, const char *name) {
    char path[CUW_MAX_SYMBOL + 64];
    snprintf(path, sizeof path, "%.*s%s", (int)length, folder, name);
    return !access(path, F_OK);
}

/* Tells whether the file is a header of one of the libraries. A user's folder may have the same
 * name, but will not contain the library's landmark file. If the folder does not exist, as when the
 * program was built on another machine, the name alone decides. */
static bool is_header_in(const char *file, const header_folder *folders) {
    for (; folders->folder; folders++) {
        const char *found = strstr(file, folders->folder);
        size_t length = found ? (size_t)(found - file) + strlen(folders->folder) : 0;
        if (found && (exists_in(file, length, folders->landmark) || !exists_in(file, length, "")))
            return true;
    }
    return false;
}

/* Returns the qualified name, without the return type that a demangled template begins with. */
static const char *without_return_type(const char *function) {
    const char *name = function;
    int depth = 0;
    for (const char *at = function; *at && (depth || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (*at == ' ' && !depth && at[1] != '(')
            name = at + 1;
    }
    return name;
}

bool cuw_frame_is_wrapper(const cuw_frame *frame) {
    static const header_folder folders[] = {{"/crt/", "host_defines.h"},
                                            {"/include/thrust/", "device_vector.h"},
                                            {"/cccl/thrust/", "device_vector.h"},
                                            {NULL}};
    static const char *const files[] = {"*include/cuwarden/*", "*/cuda_runtime.h",
                                        "*.cudafe1.stub.c",    "*/include/c++/[0-9]*/*",
                                        "*/include/c++/v1/*",  NULL};
    static const char *const functions[] = {"cuw_*", "__device_stub_*", "__wrapper__device_stub_*",
                                            "void __wrapper__device_stub_*", NULL};
    /* The CUDA runtime is usually linked statically. Its frames then have names but no source. */
    static const char *const without_source[] = {
        "cuda[A-Z]*", "cudaError cuda[A-Z]*", "__cuda*", "libcudart_static_*", "cudart::*", NULL};
    static const char *const scopes[] = {"cuw::*",    "std::*",           "__gnu_cxx::*",
                                         "thrust::*", "__cuwarden_MOD_*", NULL};
    if (frame->whose == CUW_MODULE_RUNTIME || frame->whose == CUW_MODULE_LIBRARY ||
        cuw_matches_any(frame->function, functions))
        return true;
    if (*frame->file)
        return cuw_matches_any(frame->file, files) || is_header_in(frame->file, folders);
    return cuw_matches_any(frame->function, without_source) ||
           cuw_matches_any(without_return_type(frame->function), scopes);
}

bool cuw_frame_is_foreign(const cuw_frame *frame) {
    static const header_folder folders[] = {{"/targets/x86_64-linux/include/", "cuda_runtime.h"},
                                            {"/targets/sbsa-linux/include/", "cuda_runtime.h"},
                                            {"/targets/aarch64-linux/include/", "cuda_runtime.h"},
                                            {"/include/cccl/", "cub/cub.cuh"},
                                            {"/include/cub/", "cub.cuh"},
                                            {"/include/cuda/std/", "type_traits"},
                                            {"/sysdeps/unix/", "sysdep.h"},
                                            {NULL}};
    static const char *const files[] = {"/usr/include/*",
                                        "/usr/lib/*",
                                        "/usr/local/include/*",
                                        "/usr/local/cuda/*",
                                        "/usr/local/cuda-[0-9]*",
                                        "*/lib/gcc/*-linux*/*",
                                        "*/lib/clang/[0-9]*/include/*",
                                        "*/csu/libc-start.c",
                                        "*.cudafe1.*",
                                        NULL};
    static const char *const scopes[] = {"std::*",       "__gnu_cxx::*", "thrust::*", "cub::*",
                                         "cuda::std::*", "Kokkos::*",    "_start",    NULL};
    return frame->whose != CUW_MODULE_PROGRAM || cuw_libraries_is_system(basename(frame->module)) ||
           cuw_matches_any(without_return_type(frame->function), scopes) ||
           cuw_matches_any(frame->file, files) || is_header_in(frame->file, folders) ||
           cuw_frame_is_wrapper(frame);
}
