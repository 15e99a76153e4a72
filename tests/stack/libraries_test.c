/* Which modules and frames count as the user's. */
#include "stack/foreign.h"
#include "support/shell.h"

static const struct {
    const char *soname;
    cuw_module_class whose;
} sonames[] = {
    {"libcudart.so.13", CUW_MODULE_RUNTIME},
    {"libcudart-d0da41ae.so.11.0", CUW_MODULE_RUNTIME},
    {"libcublasLt.so.13", CUW_MODULE_LIBRARY},
    {"libmpi_gtl_cuda.so.0", CUW_MODULE_FRAMEWORK},
    {"libmpi_gnu_123.so.12", CUW_MODULE_FRAMEWORK},
    {"libmpi_cray.so.12", CUW_MODULE_FRAMEWORK},
    {"libmpi_ibm.so.3", CUW_MODULE_FRAMEWORK},
    {"libpami_cudahook.so", CUW_MODULE_FRAMEWORK},
    {"libmpi_utils.so", CUW_MODULE_PROGRAM},
    {"libmpi_gnu_helpers.so", CUW_MODULE_PROGRAM},
    {"libcublas_wrappers.so", CUW_MODULE_PROGRAM},
    {"libcudart_shim.so", CUW_MODULE_PROGRAM},
    {"libtorch_ops.so", CUW_MODULE_PROGRAM},
    {"libfabric.so.1", CUW_MODULE_PROGRAM},
    {"libcollectives.so", CUW_MODULE_PROGRAM},
    {"libcufft", CUW_MODULE_PROGRAM},
    {"libcufft.solver", CUW_MODULE_PROGRAM},
    {"", CUW_MODULE_PROGRAM},
};

TEST_CASES(a_library_is_known_only_by_its_whole_soname, 0, CUW_COUNT(sonames)) {
    ck_assert_int_eq(cuw_libraries_class_of_soname(sonames[_i].soname), sonames[_i].whose);
}

#define CUPY_MODULE "-DMARK=__pyx_module_is_main_cupy__cuda__memory "

static const struct {
    const char *path, *flags;
    bool is_users;
} modules[] = {
    {"cupy/libsolver.so", "", true},
    {"tensorflow/op.so", "", true},
    {"libtorch_ops.so", "-Wl,-soname,libtorch_ops.so", true},
    {"libcublas_wrappers.so", "", true},
    {"mca_my_cuda.so", "", true},
    {"addon.so", "-DMARK=__pyx_module_is_main_cupy_addon__memory", true},
    {"memory.so", CUPY_MODULE "-Wl,--hash-style=gnu", false},
    {"memory.so", CUPY_MODULE "-Wl,--hash-style=sysv", false},
    {"libfabric.so", "-DMARK=fi_getinfo", false},
    {"renamed/libc10_cuda.so", "-Wl,-soname,libc10_cuda.so", false},
};

/* A framework's blocks are its own to keep, so the class shows in whether a leak is reported. */
TEST_CASES(a_modules_path_never_turns_its_leaks_off, NO_SANITIZER, CUW_COUNT(modules)) {
    outcome ran = shell(
        "top=$PWD; cd $WORK; path=$WORK/%s; mkdir -p ${path%%/*}; "
        "echo 'int MARK; void leak(void) { void *block; cuw_malloc(&block, 8); }' | "
        "$CC -xc - -include cuwarden/cuwarden.h -I$top/include -shared -fPIC %s -o $path "
        "-L$BUILD/lib -lcuwarden && echo 'void leak(void); int main(void) { leak(); }' | "
        "$CC -xc - -xnone $path -Wl,-rpath,${path%%/*} && CUWARDEN_OPTIONS=backend=host ./a.out",
        modules[_i].path, modules[_i].flags);
    ASSERT_STATUS(ran, modules[_i].is_users ? 23 : 0);
    ASSERT_HAS(ran.output, modules[_i].is_users ? " in leak\n" : "errors 0");
}

TEST_NEEDING(the_stand_in_driver_serves_a_library_in_a_folder_named_cupy, TOOLKIT | NO_SANITIZER) {
    outcome ran = shell(
        "cd $WORK; mkdir cupy; echo 'int cuInit(unsigned); int start(void) { return cuInit(0); }' "
        "| "
        "$CC -xc - -shared -fPIC -o cupy/libstart.so -L${CUDA_LIB}stubs -lcuda && "
        "echo 'int start(void); int main(void) { return start(); }' | $CC -xc - -xnone "
        "$WORK/cupy/libstart.so -Wl,-rpath-link,$BUILD/lib/cuwarden/dry,--allow-shlib-undefined && "
        "$BUILD/bin/cuwarden run --dry ./a.out");
    ASSERT_STATUS(ran, 0);
}

static bool is_foreign_file(const char *top, const char *file) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", top, file);
    return cuw_frame_is_foreign(&(cuw_frame){"f", path, "app", 1});
}

TEST(a_projects_folder_is_not_taken_for_the_library_of_that_name) {
    char top[] = "/tmp/cuwarden-test-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(top));
    shell("cd %s; mkdir -p crt include/cub include/thrust", top);
    ck_assert(!is_foreign_file(top, "crt/screen.h"));
    ck_assert(!is_foreign_file(top, "include/cub/cube.cuh"));
    ck_assert(!is_foreign_file(top, "include/thrust/engine.h"));
    ck_assert(!is_foreign_file(top, "include/c++/mesh.hpp"));
    shell("touch %s/include/thrust/device_vector.h", top);
    ck_assert(is_foreign_file(top, "include/thrust/detail/vector_base.inl"));
    shell("rm -r %s", top);
}
