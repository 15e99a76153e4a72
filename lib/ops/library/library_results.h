/* Lets host code compute a library call's result in the simulator's memory. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_RESULTS_H
#define CUW_OPS_LIBRARY_LIBRARY_RESULTS_H

#include "ops/library/library_call.h"

/* `hosts` has the address on the host of each operand's start. The function returns null, or else
 * lasting words that say which index is out of range or what is not provided. */
typedef const char *cuw_library_computation(const void *arguments, const uintptr_t *hosts);

typedef struct {
    const char *name;
    const cuw_stack *stack;
    cuw_library_computation *compute;
    const void *arguments;
    size_t count;
    const cuw_library_operand *operands;
    cuw_kind kind_of_failure;
    cuw_stream stream;
    cuw_epoch epoch; /* It is zero in a graph. */
    int device;
} cuw_library_job;

/* Runs when the call's stream has come to it. If an operand has been freed by then, it does
 * nothing.
 */
CUW_SHARED void cuw_library_job_run(const cuw_library_job *job);

#endif
