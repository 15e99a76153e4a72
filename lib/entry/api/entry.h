/* What every function of the C API does first and last. */
#ifndef CUW_ENTRY_API_ENTRY_H
#define CUW_ENTRY_API_ENTRY_H

#include "core/call.h"

/* Every cuw_api_begin needs a cuw_api_end, even if it returns false. */
bool cuw_api_begin(cuw_call *call, const char *name, const cuw_site *site);
cuw_status cuw_api_end(cuw_call *call);

/* Each of these returns whether an argument is valid, and reports it if it is not. */
bool cuw_api_not_null(cuw_call *call, const void *pointer, const char *what);
bool cuw_api_flags(cuw_call *call, unsigned flags, unsigned allowed);
bool cuw_api_sized(cuw_call *call, const size_t *size, size_t least, const char *type);
/* Checks that all bytes of a struct after the first `known` are zero. */
bool cuw_api_has_no_unknown_members(cuw_call *call, const size_t *size, size_t known,
                                    const char *type);

cuw_stream cuw_api_stream(cuw_stream stream, const cuw_site *site);
/* `index` is 0 for the call's first pointer and 1 for its second. */
cuw_operand cuw_api_operand(cuw_region region, cuw_side side, const cuw_site *site, int index);

#endif
