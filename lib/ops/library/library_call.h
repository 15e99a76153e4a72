/* The checks of a call of cuBLAS or another of NVIDIA's libraries. Such a call is a launch whose
 * accesses are written down. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_CALL_H
#define CUW_OPS_LIBRARY_LIBRARY_CALL_H

#include "core/call.h"

/* What a call does with an operand. */
enum {
    CUW_OPERAND_IS_READ = 1,
    CUW_OPERAND_IS_WRITTEN = 2,
    CUW_OPERAND_IS_UPDATED = CUW_OPERAND_IS_READ | CUW_OPERAND_IS_WRITTEN,
    /* It is written, but its old values may count or remain, as in the other half of a triangle. */
    CUW_OPERAND_MAY_BE_UPDATED = 4 | CUW_OPERAND_IS_WRITTEN,
    CUW_OPERAND_IS_PARTLY_UPDATED = CUW_OPERAND_MAY_BE_UPDATED | CUW_OPERAND_IS_READ,
    /* It is written with values that mean nothing afterwards. */
    CUW_OPERAND_IS_SCRATCH = 8 | CUW_OPERAND_IS_WRITTEN,
    CUW_OPERAND_IS_DESTROYED = CUW_OPERAND_IS_SCRATCH | CUW_OPERAND_IS_READ
};

typedef struct {
    const char *name; /* of the parameter, as are those of the sizes */
    cuw_region region;
    uint8_t effect;
    uint8_t float_bytes; /* of each real number in it; or 0 if it has none that we follow */
    bool is_on_host;
    bool is_index; /* It is the result of a search, and so depends on all of the input. */
    bool has_gaps; /* The region also holds bytes between the operand's elements. */
    /* The arguments that its extent comes from. One without a name is left out. */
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
    /* Tells whether the device can use pageable memory. It is asked only if it is given some. */
    bool (*can_use_pageable)(void);
    /* It is set before the call is made, unless the call is captured. */
    cuw_epoch *epoch;
} cuw_library_call;

/* Reports the first operand that is not valid, and returns whether there is none. */
CUW_SHARED bool cuw_check_library_operands(cuw_call *call, const cuw_library_call *library);

/* Tells the checkers of the call and its accesses, and makes it. Returns the library's status. In a
 * dry run it also counts the call as a skipped launch. */
CUW_SHARED int cuw_check_library_work(cuw_call *call, const cuw_library_call *library,
                                      const cuw_real_call *real);

#endif
