/* Lets host code compute a library call's result in the simulator's memory. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_RESULTS_H
#define CUW_OPS_LIBRARY_LIBRARY_RESULTS_H

#include "ops/library/library_call.h"

/* Computes a call's result. `hosts` holds the host address of each operand. Returns null on
 * success, or else a message that names the index that is out of range or the unsupported feature.
 * The message must stay valid for the rest of the run. */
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
    cuw_epoch epoch; /* Zero if the call is a node of a graph. */
    int device;
} cuw_library_job;

/* Runs the computation when the stream reaches the call. If an operand has been freed by then, this
 * reports the fault instead. */
CUW_SHARED void cuw_library_job_run(const cuw_library_job *job);

#endif
