/* Rewrites a module so that its kernels check their own accesses. The text holds no address, so the
 * driver's cache of compiled code knows it again in a later run. */
#ifndef CUW_PTX_INSTRUMENT_INSTRUMENT_H
#define CUW_PTX_INSTRUMENT_INSTRUMENT_H

#include "ptx/instrument/parts.h"
#include "ptx/site.h"

/* How a module uses the device's malloc and free. */
typedef enum {
    CUW_HEAP_UNUSED,
    CUW_HEAP_RECORDED,
    CUW_HEAP_HIDDEN /* It may allocate or free a block in a way that we do not see. */
} cuw_heap_use;

/* A kernel that takes a cuw_check_parameter after its own. */
typedef struct cuw_checked_kernel {
    const char *symbol;
    int parameter_count, pointer_count;
    cuw_argument_word *pointers; /* whose bounds it wants */
    bool calls_recursion;        /* The driver then cannot tell how much stack it needs. */
    cuw_heap_use heap_use;       /* of its module */
} cuw_checked_kernel;

typedef struct {
    uint64_t hash; /* of the original text */
    bool (*is_wanted)(const char *symbol);
    /* The registers that the original kernel uses, or 0 if that is not known. May be null. */
    int (*registers_of)(const char *symbol, void *data);
    void *data;
    bool tests_values; /* Kernels also record the NaNs and infinities that they store. */
} cuw_instrument_request;

/* The name of an empty kernel that is added, by which a loaded module is known: with the hash. */
#define CUW_MARKER_FORMAT "__cuw_module_%016lx"

typedef struct {
    char *text; /* from malloc; all else is the arena's */
    cuw_ptx_module module;
    size_t kernel_count, site_count, part_count;
    size_t unchecked_count; /* of the accesses that may be wrong, but have no check */
    cuw_checked_kernel *kernels;
    cuw_check_site *sites;
    cuw_ptx_part *parts;
} cuw_instrumented;

/* If this returns false, the arena has the cause. Needs a large stack. */
bool cuw_instrument(cuw_arena *arena, const char *ptx, size_t bytes,
                    const cuw_instrument_request *request, cuw_instrumented *result);

#endif
