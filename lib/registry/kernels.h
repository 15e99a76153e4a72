/* Kernels' names and parameters. Each distinct description is stored once, until exit. */
#ifndef CUW_REGISTRY_KERNELS_H
#define CUW_REGISTRY_KERNELS_H

#include "base/base.h"

/* CUDA allows this many bytes of parameters, and so no more parameters than that. */
enum { CUW_MAX_PARAMETER_BYTES = 32764 };

typedef struct {
    uint16_t offset, size;
} cuw_parameter;

typedef struct {
    const char *symbol;  /* It is mangled and lasting, and its address identifies the kernel. */
    bool has_parameters; /* false if the driver does not tell them */
    int parameter_count;
    const cuw_parameter *parameters;
    const struct cuw_checked_kernel *checked; /* if it is instrumented */
    uint64_t code; /* This tells apart the kernels that have one name in different modules. */
} cuw_kernel;

CUW_SHARED extern const cuw_kernel cuw_unknown_kernel;

/* The kernel last stored under the handle, or null. */
CUW_SHARED const cuw_kernel *cuw_kernels_find(const void *handle);
/* Returns a lasting copy, or cuw_unknown_kernel if memory has run out. */
CUW_SHARED const cuw_kernel *cuw_kernels_store(const void *handle, const cuw_kernel *kernel);
/* True the first time that it is asked of a description. */
bool cuw_kernels_first_use(const cuw_kernel *kernel);
/* The first returns how many launches of the description the second has counted. */
uint64_t cuw_kernels_launches(const cuw_kernel *kernel);
void cuw_kernels_count_launch(const cuw_kernel *kernel);
/* Code has been unloaded, so handles may be used again. */
CUW_SHARED void cuw_kernels_forget_handles(void);

#endif
