/* Stores the names and parameter layouts of kernels. Each distinct description is stored once, and
 * kept until exit. */
#ifndef CUW_REGISTRY_KERNELS_H
#define CUW_REGISTRY_KERNELS_H

#include "base/base.h"

/* CUDA allows this many bytes of parameters, and so no more parameters than that. */
enum { CUW_MAX_PARAMETER_BYTES = 32764 };

typedef struct {
    uint16_t offset, size;
} cuw_parameter;

typedef struct {
    /* The mangled name. It stays valid until exit, and its address identifies the kernel. */
    const char *symbol;
    bool has_parameters; /* False if the driver does not report the parameters. */
    int parameter_count;
    const cuw_parameter *parameters;
    const struct cuw_checked_kernel *checked; /* Null unless the kernel is instrumented. */
    uint64_t code; /* Distinguishes kernels that have the same name in different modules. */
} cuw_kernel;

CUW_SHARED extern const cuw_kernel cuw_unknown_kernel;

/* Returns the kernel that was last stored under the handle, or null. */
CUW_SHARED const cuw_kernel *cuw_kernels_find(const void *handle);
/* Stores the kernel under the handle. Returns a copy that stays valid until exit, or
 * cuw_unknown_kernel if memory has run out. */
CUW_SHARED const cuw_kernel *cuw_kernels_store(const void *handle, const cuw_kernel *kernel);
/* Returns whether a kernel with this symbol has been stored. This searches all kernels. */
bool cuw_kernels_has_symbol(const char *symbol);
/* Returns true only for the first call with each description. */
bool cuw_kernels_first_use(const cuw_kernel *kernel);
/* Returns how many launches of the kernel cuw_kernels_count_launch has counted. */
uint64_t cuw_kernels_launches(const cuw_kernel *kernel);
void cuw_kernels_count_launch(const cuw_kernel *kernel);
/* Forgets all handles. Call this after code is unloaded, because the driver may then reuse them. */
CUW_SHARED void cuw_kernels_forget_handles(void);

#endif
