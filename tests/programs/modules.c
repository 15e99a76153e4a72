/* Loads the files in $IMAGE and $OTHER_IMAGE through each way that the driver has, and runs the
 * kernel of loaded_kernel.cu. The faulty twin launches one thread too many. */
#include "scenario.h"
#include <cuda.h>

#define MUST(call) REQUIRE((call) == CUDA_SUCCESS)
enum { COUNT = 40 };

static void *read_image(void) {
    static _Alignas(16) char image[1 << 20];
    FILE *file = fopen(getenv("IMAGE"), "rb");
    REQUIRE(file && fread(image, 1, sizeof image - 1, file) && !fclose(file));
    return image;
}

static void run(CUfunction fill, CUdeviceptr factor, bool bug) {
    CUdeviceptr values;
    int results[COUNT];
    MUST(cuMemAlloc(&values, sizeof results));
    MUST(cuMemcpyHtoD(factor, &(int){3}, sizeof(int)));
    MUST(cuLaunchKernel(fill, 1, 1, 1, COUNT + bug, 1, 1, 0, NULL, (void *[]){&values}, NULL));
    MUST(cuMemcpyDtoH(results, values, sizeof results));
    for (int i = 0; i < COUNT; i++)
        REQUIRE(results[i] == 3 * i);
    MUST(cuMemFree(values));
}

static void run_module(CUmodule module, bool bug) {
    CUfunction fill;
    CUdeviceptr factor;
    REQUIRE(cuModuleGetFunction(&fill, module, "optional") == CUDA_ERROR_NOT_FOUND);
    MUST(cuModuleGetFunction(&fill, module, "fill"));
    MUST(cuModuleGetGlobal(&factor, NULL, module, "factor"));
    run(fill, factor, bug);
    MUST(cuModuleUnload(module));
}

/* A program that keeps a cache first tries a file that is not there. */
SCENARIO(from_a_file) {
    CUmodule module;
    REQUIRE(cuModuleLoad(&module, "no/such/file") == CUDA_ERROR_FILE_NOT_FOUND);
    MUST(cuModuleLoad(&module, getenv("IMAGE")));
    run_module(module, bug);
}

/* The driver must keep no pointer into the image. */
SCENARIO(from_memory) {
    CUmodule module;
    void *image = read_image();
    MUST(cuModuleLoadData(&module, image));
    memset(image, 0, 1 << 20);
    run_module(module, bug);
}

/* Both modules have a kernel of the same name, which is launched from the same call stack. */
SCENARIO(after_a_namesake) {
    for (int is_second = 0; is_second < 2; is_second++) {
        CUmodule module;
        MUST(cuModuleLoad(&module, getenv(is_second ? "IMAGE" : "OTHER_IMAGE")));
        run_module(module, bug && is_second);
    }
}

SCENARIO(from_a_library) {
    CUlibrary library;
    CUkernel fill;
    CUdeviceptr factor;
    MUST(cuLibraryLoadData(&library, read_image(), NULL, NULL, 0, NULL, NULL, 0));
    MUST(cuLibraryGetKernel(&fill, library, "fill"));
    MUST(cuLibraryGetGlobal(&factor, NULL, library, "factor"));
    run((CUfunction)fill, factor, bug);
    MUST(cuLibraryUnload(library));
}

/* A kernel's attribute holds in every context of its device. */
SCENARIO(attribute_of_a_kernel) {
    const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    CUlibrary library;
    CUkernel fill;
    int bytes;
    MUST(cuLibraryLoadData(&library, read_image(), NULL, NULL, 0, NULL, NULL, 0));
    MUST(cuLibraryGetKernel(&fill, library, "fill"));
    MUST(cuKernelSetAttribute(limit, 64 << 10, fill, 0));
    MUST(cuDevicePrimaryCtxReset(0));
    MUST(cuKernelGetAttribute(&bytes, limit, fill, 0));
    REQUIRE(bytes == 64 << 10);
}

SCENARIO(from_the_linker) {
    CUlinkState linker;
    CUmodule module;
    void *linked;
    MUST(cuLinkCreate(0, NULL, NULL, &linker));
    REQUIRE(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (char[]){"no PTX"}, 7, "", 0, NULL, NULL) ==
            CUDA_ERROR_INVALID_PTX);
    MUST(cuLinkAddFile(linker, CU_JIT_INPUT_PTX, getenv("IMAGE"), 0, NULL, NULL));
    MUST(cuLinkAddFile(linker, CU_JIT_INPUT_PTX, getenv("OTHER_IMAGE"), 0, NULL, NULL));
    MUST(cuLinkComplete(linker, &linked, &(size_t){0}));
    MUST(cuModuleLoadData(&module, linked));
    MUST(cuLinkDestroy(linker));
    run_module(module, bug);
}

int main(int argc, char **argv) {
    CUcontext context;
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxPushCurrent(context));
    return scenario_main(argc, argv);
}
