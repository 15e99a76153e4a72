/* Modules of PTX, linked so that the CPU can run them. A program holds no address, and any number
 * of threads may use it. */
#ifndef CUW_PTX_EXECUTE_PROGRAM_H
#define CUW_PTX_EXECUTE_PROGRAM_H

#include "ptx/module.h"

typedef struct cuw_program cuw_program;

enum { CUW_PROGRAM_ERROR_BYTES = 256 };

/* What its kernels tell a launch's tracer and its watchers. */
enum {
    CUW_TRACES = 1,
    CUW_FOLLOWS_UNDEFINED = 2,
    CUW_FOLLOWS_NOT_FINITE = 4,
    CUW_COUNTS_LINES = 8, /* Such a program must never be destroyed. */
    CUW_HAS_SHADOW = CUW_FOLLOWS_UNDEFINED | CUW_FOLLOWS_NOT_FINITE
};
/* Beside those: its kernels use a real device's memory. So they do not provide the values that
 * differ from that device's, which are the addresses of functions and of heap blocks, and the
 * numbers of multiprocessors. A unit is left out if that device runs machine code for a newer
 * architecture than its PTX is for, since that code may come from other source lines. */
enum { CUW_SHARES_A_DEVICE = 16 };

/* Takes anything that cuw_fatbin_ptx does. If it fails, it returns null and the cause, which is
 * empty if the image has no PTX. */
CUW_SHARED cuw_program *cuw_program_load(const void *image, int architecture, unsigned watches,
                                         char error[CUW_PROGRAM_ERROR_BYTES]);
void cuw_program_destroy(cuw_program *program);

/* The target of its first module that has PTX, as in 90. */
CUW_SHARED int cuw_program_architecture(const cuw_program *program);

/* Its variables in global and constant memory, by index; null after the last. */
CUW_SHARED const cuw_ptx_symbol *cuw_program_variable(const cuw_program *program, size_t index);
/* Writes a variable's initial value over zeroes, given where they all lie. False if the value is an
 * expression that we do not evaluate. */
CUW_SHARED bool cuw_program_initialise(const cuw_program *program, size_t index,
                                       const uint64_t *addresses, void *bytes);

typedef struct {
    const struct cuw_routine *routine;
    size_t parameter_count, parameter_bytes;
    struct cuw_parameter_place {
        size_t offset, bytes;
    } * parameters;
    size_t most_threads; /* in a block, or 0 */
    /* The only shapes that it may be launched with, or zeroes if it has none. */
    unsigned required_block[3], required_cluster[3];
    bool blocks_are_clusters;         /* A launch's grid counts clusters, as with __block_size__. */
    unsigned most_registers;          /* of a thread, or 0 */
    size_t shared_bytes, local_bytes; /* without dynamic shared memory, and without calls */
    size_t dynamic_offset;
    uint32_t *shared_addresses; /* of each of the program's shared variables */
    size_t array_count;
    uint32_t *arrays; /* the indices of the shared variables that it can use */
    /* Its only strong accesses to global memory are integer reductions of one kind, whose results
     * are not used. The order of its blocks then cannot show in them. */
    bool has_commuting_atomics;
    /* They do not commute, but are all reductions whose results are not used, and it has no fence.
     * They can then be deferred. */
    bool only_reduces;
    bool has_async_copies;
    bool has_fence;            /* whose scope is wider than a block */
    const bool *uses_variable; /* each of the program's in global and constant memory */
} cuw_program_kernel;

/* Null if there is none of that name, or memory has run out. */
CUW_SHARED const cuw_program_kernel *cuw_program_find_kernel(cuw_program *program,
                                                             const char *name);
/* The names of its kernels, by index, which last as long as the program. Null after the last. */
CUW_SHARED const char *cuw_program_kernel_name(cuw_program *program, size_t index);

#endif
