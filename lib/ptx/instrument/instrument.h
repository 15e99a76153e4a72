/* Rewrites a PTX module so that its kernels check their own memory accesses. The new text contains
 * no run-time address, so later runs hit the driver's cache of compiled code. */
#ifndef CUW_PTX_INSTRUMENT_INSTRUMENT_H
#define CUW_PTX_INSTRUMENT_INSTRUMENT_H

#include "ptx/instrument/parts.h"
#include "ptx/site.h"

/* How a module uses the device's malloc and free. */
typedef enum {
    CUW_HEAP_UNUSED,
    CUW_HEAP_RECORDED,
    CUW_HEAP_HIDDEN /* The module may allocate or free blocks in a way that we cannot see. */
} cuw_heap_use;

/* An instrumented kernel, which takes a cuw_check_parameter after its own parameters. */
typedef struct cuw_checked_kernel {
    const char *symbol;
    int parameter_count, pointer_count;
    cuw_argument_word *pointers; /* The arguments whose bounds the kernel expects. */
    /* The kernel may reach a recursive function, so the driver cannot compute its stack size. */
    bool calls_recursion;
    cuw_heap_use heap_use; /* How the kernel's module uses the device heap. */
} cuw_checked_kernel;

typedef struct {
    uint64_t hash; /* The hash of the original text. */
    bool (*is_wanted)(const char *symbol);
    /* Returns how many registers the original kernel uses, or 0 if that is not known. This pointer
     * may be null. */
    int (*registers_of)(const char *symbol, void *data);
    void *data;
    bool tests_values; /* Kernels also record the NaNs and infinities that they store. */
} cuw_instrument_request;

/* The name of an empty kernel that is added to identify a loaded module. The argument is the
 * hash. */
#define CUW_MARKER_FORMAT "__cuw_module_%016lx"

typedef struct {
    char *text; /* Allocated with malloc. All other members point into the arena. */
    cuw_ptx_module module;
    size_t kernel_count, site_count, part_count;
    size_t unchecked_count; /* The number of accesses that may be invalid but have no check. */
    cuw_checked_kernel *kernels;
    cuw_check_site *sites;
    cuw_ptx_part *parts;
} cuw_instrumented;

/* Returns false on failure, with the cause in `arena->error`. Needs a large stack. */
bool cuw_instrument(cuw_arena *arena, const char *ptx, size_t bytes,
                    const cuw_instrument_request *request, cuw_instrumented *result);

#endif
