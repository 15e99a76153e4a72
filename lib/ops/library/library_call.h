/* Checks a call of cuBLAS or another NVIDIA library. The call is treated as a kernel launch whose
 * accesses are known in advance from its list of operands. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_CALL_H
#define CUW_OPS_LIBRARY_LIBRARY_CALL_H

#include "core/call.h"

/* What a call does with an operand. */
enum {
    CUW_OPERAND_IS_READ = 1,
    CUW_OPERAND_IS_WRITTEN = 2,
    CUW_OPERAND_IS_UPDATED = CUW_OPERAND_IS_READ | CUW_OPERAND_IS_WRITTEN,
    /* The operand is written, but its old values may be used or left in place, as in the other half
     * of a triangular matrix. */
    CUW_OPERAND_MAY_BE_UPDATED = 4 | CUW_OPERAND_IS_WRITTEN,
    CUW_OPERAND_IS_PARTLY_UPDATED = CUW_OPERAND_MAY_BE_UPDATED | CUW_OPERAND_IS_READ,
    /* The operand is written with values that are meaningless afterwards. */
    CUW_OPERAND_IS_SCRATCH = 8 | CUW_OPERAND_IS_WRITTEN,
    CUW_OPERAND_IS_DESTROYED = CUW_OPERAND_IS_SCRATCH | CUW_OPERAND_IS_READ
};

typedef struct {
    const char *name; /* The name of the library's parameter. */
    cuw_region region;
    uint8_t effect;
    /* The size of each real number in the operand, or 0 if it has none that we track. */
    uint8_t float_bytes;
    bool is_on_host;
    bool is_index; /* The operand is the result of a search, and so depends on the whole input. */
    bool has_gaps; /* The region also holds bytes between the operand's elements. */
    /* The arguments that determine the operand's extent, for reports. Entries without a name are
     * unused. */
    struct cuw_library_size {
        const char *name;
        int64_t value;
    } sizes[5];
} cuw_library_operand;

typedef struct {
    cuw_stream stream;
    size_t count;
    const cuw_library_operand *operands;
    bool blocks; /* The host waits for the result. */
    /* Returns whether the device can use pageable memory. It is called only for a pageable
     * operand. */
    bool (*can_use_pageable)(void);
    /* Receives the call's epoch before the real call is made, unless the call is captured. */
    cuw_epoch *epoch;
} cuw_library_call;

/* Reports the first invalid operand. Returns true if all operands are valid. */
CUW_SHARED bool cuw_check_library_operands(cuw_call *call, const cuw_library_call *library);

/* Tells the checkers of the call's accesses, makes the call, and returns the library's status. In a
 * dry run, the call is also counted as a skipped launch. */
CUW_SHARED int cuw_check_library_work(cuw_call *call, const cuw_library_call *library,
                                      const cuw_real_call *real);

#endif
