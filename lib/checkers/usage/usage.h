/* How much device memory is in use: the budget, the pretended shortages, and who holds it. */
#ifndef CUW_CHECKERS_USAGE_USAGE_H
#define CUW_CHECKERS_USAGE_USAGE_H

#include "core/call.h"
#include "registry/blocks.h"

/* Whether the options make this allocation fail. */
bool cuw_usage_refuses(const cuw_block *block);
/* Makes the card look as small as the options say. Either pointer may be null. */
CUW_SHARED void cuw_usage_shrink(size_t *free_bytes, size_t *total_bytes);

/* After an allocation or a free of device memory; after a failed allocation; and at exit. */
void cuw_usage_changed(cuw_call *call);
void cuw_usage_exhausted(size_t bytes);
void cuw_usage_conclude(void);

void cuw_usage_list_live(void);

#endif
