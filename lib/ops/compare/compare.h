/* Compares two arrays, each in any memory space, and describes how they differ. */
#ifndef CUW_OPS_COMPARE_COMPARE_H
#define CUW_OPS_COMPARE_COMPARE_H

#include "core/address.h"
#include "core/call.h"
#include "device/compare.h"

typedef struct {
    cuw_operand operands[2];
    size_t count;                /* The number of elements in a row. */
    cuw_compare_options options; /* The stream in these options is already resolved. */
    cuw_golden_step golden;
    cuw_address_info infos[2]; /* The memory at each operand. The check sets this. */
} cuw_comparison;

/* Returns whether the comparison was carried out. The caller must have set the size field of
 * `result`. */
bool cuw_check_compare(cuw_call *call, cuw_comparison *comparison, cuw_compare_result *result);
/* Waits for the stream, and returns whether the second array is valid to read. The first array is
 * ignored. */
bool cuw_check_second_array(cuw_call *call, cuw_comparison *comparison);

#endif
