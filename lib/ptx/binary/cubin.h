/* Reads the descriptions of kernels and variables from a cubin, the ELF file that holds a module's
 * machine code. */
#ifndef CUW_PTX_BINARY_CUBIN_H
#define CUW_PTX_BINARY_CUBIN_H

#include "base/base.h"

typedef struct {
    const char *name;
    size_t parameter_count, parameter_bytes;
    struct cuw_cubin_parameter {
        size_t offset, bytes;
    } * parameters;
    unsigned registers;
    /* These match cudaFuncGetAttributes, so `shared_bytes` is the static shared memory, without the
     * 1 KiB that the driver reserves. `most_threads` is the launch bound, or 0. */
    size_t shared_bytes, local_bytes, most_threads;
    unsigned required_block[3], required_cluster[3]; /* All zero if the kernel requires no size. */
    bool blocks_are_clusters;
} cuw_cubin_kernel;

/* A global, constant or managed variable, static or not. Its name is the one that __cudaRegisterVar
 * receives. */
typedef struct {
    const char *name;
    size_t bytes;
    bool is_managed;
} cuw_cubin_variable;

typedef struct {
    int architecture; /* For example, 90 for sm_90. */
    size_t kernel_count, variable_count, ptx_count;
    cuw_cubin_kernel *kernels; /* Sorted by name. */
    cuw_cubin_variable *variables;
    /* The null-terminated PTX of each translation unit that was compiled with -lineinfo or -G. The
     * PTX has source lines but no columns. Code that ptxas optimised away gets the line of the
     * preceding code. */
    const char **ptx;
} cuw_cubin;

/* Accepts any image that the driver can load: a cubin, a fat binary, nvcc's wrapper or PTX. From a
 * fat binary it reads the machine code that a device of the given architecture would run, or else
 * the code for the nearest architecture. Returns null if the image has no machine code or is
 * damaged, or if memory has run out. The result holds no pointers into the image. */
CUW_SHARED cuw_cubin *cuw_cubin_read(const void *image, int architecture);
/* Like cuw_cubin_read, for a cubin whose size is known. */
cuw_cubin *cuw_cubin_read_elf(const void *elf, size_t bytes);
/* Accepts null. */
CUW_SHARED void cuw_cubin_destroy(cuw_cubin *cubin);

/* Returns null if no kernel has that name. */
CUW_SHARED const cuw_cubin_kernel *cuw_cubin_find_kernel(const cuw_cubin *cubin, const char *name);

#endif
