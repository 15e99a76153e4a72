/* Compares two arrays of any spaces, and says how they differ. */
#ifndef CUW_OPS_COMPARE_COMPARE_H
#define CUW_OPS_COMPARE_COMPARE_H

#include "core/address.h"
#include "core/call.h"
#include "device/compare.h"

typedef struct {
    cuw_operand operands[2];
    size_t count;                /* elements in a row */
    cuw_compare_options options; /* with its stream resolved */
    cuw_golden_step golden;
    cuw_address_info infos[2]; /* set by the check */
} cuw_comparison;

/* Returns whether it was carried out. `result` has its size set. */
bool cuw_check_compare(cuw_call *call, cuw_comparison *comparison, cuw_compare_result *result);
/* Waits for the stream, and returns whether that array alone may be read. */
bool cuw_check_second_array(cuw_call *call, cuw_comparison *comparison);

#endif
