/* What a cubin, the ELF file that holds a module's machine code, says of its kernels and variables.
 */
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
    /* As cudaFuncGetAttributes tells them, so shared memory is the static part without the KiB that
     * the driver reserves. `most_threads` is the launch bound, or 0. */
    size_t shared_bytes, local_bytes, most_threads;
    unsigned required_block[3], required_cluster[3]; /* zeros if none */
    bool blocks_are_clusters;
} cuw_cubin_kernel;

/* A global, constant or managed variable, static or not, by the name in __cudaRegisterVar. */
typedef struct {
    const char *name;
    size_t bytes;
    bool is_managed;
} cuw_cubin_variable;

typedef struct {
    int architecture; /* as in 90 */
    size_t kernel_count, variable_count, ptx_count;
    cuw_cubin_kernel *kernels; /* sorted by name */
    cuw_cubin_variable *variables;
    /* The PTX of each unit that was compiled with -lineinfo or -G, ended by a NUL. It has source
     * lines but no columns, and code that ptxas optimised away has the line of what precedes it. */
    const char **ptx;
} cuw_cubin;

/* Takes anything that the driver loads: a cubin, a fat binary, nvcc's wrapper or PTX. Of a fat
 * binary it reads the machine code that a device of that architecture would run, or else the
 * nearest that there is. Null if there is none, it is damaged, or memory has run out. The result
 * points to nothing of the image. */
CUW_SHARED cuw_cubin *cuw_cubin_read(const void *image, int architecture);
/* The same for a cubin whose size is known. */
cuw_cubin *cuw_cubin_read_elf(const void *elf, size_t bytes);
/* Accepts null. */
CUW_SHARED void cuw_cubin_destroy(cuw_cubin *cubin);

/* Null if there is none of that name. */
CUW_SHARED const cuw_cubin_kernel *cuw_cubin_find_kernel(const cuw_cubin *cubin, const char *name);

#endif
