/* What every function of the C API does first and last. */
#ifndef CUW_ENTRY_API_ENTRY_H
#define CUW_ENTRY_API_ENTRY_H

#include "core/call.h"

/* Each begin needs an end, whatever it returns. */
bool cuw_api_begin(cuw_call *call, const char *name, const cuw_site *site);
cuw_status cuw_api_end(cuw_call *call);

/* These report a bad argument and return false. */
bool cuw_api_not_null(cuw_call *call, const void *pointer, const char *what);
bool cuw_api_flags(cuw_call *call, unsigned flags, unsigned allowed);
bool cuw_api_sized(cuw_call *call, const size_t *size, size_t least, const char *type);
/* All of a struct that lies past its `known` bytes must be zero. */
bool cuw_api_understood(cuw_call *call, const size_t *size, size_t known, const char *type);

cuw_stream cuw_api_stream(cuw_stream stream, const cuw_site *site);
/* `index` is 0 for the call's first pointer and 1 for its second. */
cuw_operand cuw_api_operand(cuw_region region, cuw_side side, const cuw_site *site, int index);

#endif
