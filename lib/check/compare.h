/* Compares two ranges of any spaces. */
#ifndef CUW_CHECK_COMPARE_H
#define CUW_CHECK_COMPARE_H

#include "check/call.h"

/* Both ends are linear and of one length. Returns the first offset that differs, or the length;
 * 0 on failure. With `expect`, a difference is a finding. */
size_t cuw_check_compare(cuw_call *call, const cuw_end ends[2], cuw_stream after, bool expect);

#endif
