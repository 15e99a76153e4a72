/* Remembers where kernels on the CPU have produced NaNs and infinities. Each such event is called a
 * birth, and is reported when its value leaves the device. All births at one source line make one
 * finding. */
#ifndef CUW_CHECKERS_FINITE_BIRTHS_H
#define CUW_CHECKERS_FINITE_BIRTHS_H

#include "core/kernels/device_code.h"
#include "ptx/execute/watchers.h"

/* Creates the watcher for one launch. Returns null if memory has run out. */
cuw_birth_watcher *cuw_birth_watcher_create(const cuw_kernel *kernel, const cuw_stack *launched_at);

/* Describes the birth with that number, apart from its arrival. */
cuw_birth_facts cuw_births_describe(uint32_t number);
/* Returns an identifier of the birth's source line, or 0 if that line has been reported. */
uintptr_t cuw_births_unreported_line(uint32_t number);
bool cuw_births_is_older(uint32_t first, uint32_t second);

/* Queues a late finding, unless the birth's line has one already. `block` may be null. */
void cuw_births_report(uint32_t number, const cuw_arrival *arrival, const cuw_block *block);

#endif
