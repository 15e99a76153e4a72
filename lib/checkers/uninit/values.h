/* Reports the undefined values that kernels on the CPU use, and that downloads copy to the host.
 * The findings are queued as late findings (core/late.h). */
#ifndef CUW_CHECKERS_UNINIT_VALUES_H
#define CUW_CHECKERS_UNINIT_VALUES_H

#include "core/kernels/device_code.h"
#include "ptx/execute/watchers.h"

/* Creates the watcher for one launch. Returns null if memory has run out. */
cuw_value_watcher *cuw_value_watcher_create(const cuw_kernel *kernel, const cuw_stack *launched_at);

/* Returns the origin for a library call's read of never-written memory at that address, or 0. */
uint32_t cuw_values_name_read(const cuw_stack *stack, uintptr_t address);

/* Reports that a download has copied `bytes` bytes that were computed from origin `number`, the
 * first of them at `offset`. Does nothing if `number` is 0. */
void cuw_values_report_download(const cuw_stack *stack, uint32_t number, size_t offset,
                                size_t bytes);

/* Reports that a library call has returned a result to the host that depends on origin `number`. */
void cuw_values_report_result(const cuw_stack *stack, const char *call, uint32_t number);

/* Queues a check of a download's source in its stream, right after the copy. `block` may be
 * null. */
void cuw_values_check_download(const cuw_region *from, const cuw_block *block, cuw_stream stream,
                               const cuw_stack *stack);

#endif
