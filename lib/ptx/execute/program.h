/* A program is a set of PTX modules, linked so that the CPU can run their kernels. It holds no
 * device address, and any number of threads may use it. */
#ifndef CUW_PTX_EXECUTE_PROGRAM_H
#define CUW_PTX_EXECUTE_PROGRAM_H

#include "ptx/module.h"

typedef struct cuw_program cuw_program;

enum { CUW_PROGRAM_ERROR_BYTES = 256 };

/* The `watches` flags of cuw_program_load. They choose which events the program's kernels report to
 * a launch's tracer and watchers (see watchers.h). */
enum {
    CUW_TRACES = 1,
    CUW_FOLLOWS_UNDEFINED = 2,
    CUW_FOLLOWS_NOT_FINITE = 4,
    CUW_COUNTS_LINES = 8, /* Such a program must never be destroyed. */
    CUW_HAS_SHADOW = CUW_FOLLOWS_UNDEFINED | CUW_FOLLOWS_NOT_FINITE
};
/* One more flag for `watches`: the kernels use a real device's memory. Values that would differ
 * from that device's are then unsupported: the addresses of functions and of heap blocks, and the
 * ids and the count of the multiprocessors. A module is left out if the device runs machine code
 * for a newer architecture than the module's PTX is for, since that code may come from other source
 * lines. */
enum { CUW_SHARES_A_DEVICE = 16 };

/* Loads any image that cuw_fatbin_ptx accepts. On failure it returns null and writes the cause to
 * `error`. The cause is empty if the image has no PTX. */
CUW_SHARED cuw_program *cuw_program_load(const void *image, int architecture, unsigned watches,
                                         char error[CUW_PROGRAM_ERROR_BYTES]);
void cuw_program_destroy(cuw_program *program);

/* Returns the target architecture, such as 90, of the first module that has PTX. */
CUW_SHARED int cuw_program_architecture(const cuw_program *program);

/* Returns the global or constant variable with that index, or null after the last one. */
CUW_SHARED const cuw_ptx_symbol *cuw_program_variable(const cuw_program *program, size_t index);
/* Writes a variable's initial value to `bytes`, which must be zeroed. `addresses` holds the address
 * of each of the program's variables. Returns false if the initialiser is an unsupported
 * expression. */
CUW_SHARED bool cuw_program_initialise(const cuw_program *program, size_t index,
                                       const uint64_t *addresses, void *bytes);

typedef struct {
    const struct cuw_routine *routine;
    size_t parameter_count, parameter_bytes;
    struct cuw_parameter_place {
        size_t offset, bytes;
    } * parameters;
    size_t most_threads; /* The most threads in a block, or 0 for no limit. */
    /* The block and cluster sizes that a launch must have, or zeroes if any size is allowed. */
    unsigned required_block[3], required_cluster[3];
    bool blocks_are_clusters; /* A launch's grid counts clusters, as with __block_size__. */
    unsigned most_registers;  /* The most registers for a thread, or 0 for no limit. */
    /* Dynamic shared memory and the frames of called functions are not included. */
    size_t shared_bytes, local_bytes;
    size_t dynamic_offset;
    uint32_t *shared_addresses; /* The address of each of the program's shared variables. */
    size_t array_count;
    uint32_t *arrays; /* The indices of the shared variables that the kernel can use. */
    /* The kernel's only strong (atomic or volatile) accesses to global memory are integer
     * reductions of one kind, whose results are not used. The outcome then does not depend on the
     * order of the blocks. */
    bool has_commuting_atomics;
    /* The kernel's strong accesses to global memory do not commute, but are all atomic additions
     * whose results are not used, and the kernel has no fence. They can be deferred: see
     * schedule/deferred.h. */
    bool only_reduces;
    bool has_async_copies;
    bool has_fence;            /* The kernel has a fence whose scope is wider than a block. */
    const bool *uses_variable; /* A flag for each of the program's global and constant variables. */
} cuw_program_kernel;

/* Returns null if there is no kernel of that name, or if memory has run out. */
CUW_SHARED const cuw_program_kernel *cuw_program_find_kernel(cuw_program *program,
                                                             const char *name);
/* Returns the name of the kernel with that index, or null after the last one. The name lasts as
 * long as the program. */
CUW_SHARED const char *cuw_program_kernel_name(cuw_program *program, size_t index);

#endif
