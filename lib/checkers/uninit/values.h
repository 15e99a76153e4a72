/* Makes late findings of the undefined values that kernels on the CPU use, and that downloads bring
 * back from them. */
#ifndef CUW_CHECKERS_UNINIT_VALUES_H
#define CUW_CHECKERS_UNINIT_VALUES_H

#include "core/kernels/device_code.h"
#include "ptx/execute/watchers.h"

/* For one launch. Null if memory has run out. */
cuw_value_watcher *cuw_value_watcher_create(const cuw_kernel *kernel, const cuw_stack *launched_at);

/* Returns the origin for a library call's read of never-written memory at that address, or 0. */
uint32_t cuw_values_name_read(const cuw_stack *stack, uintptr_t address);

/* A download has brought back so many bytes that were computed from the origin with that number,
 * the first of them at that offset. The number 0 makes no finding. */
void cuw_values_report_download(const cuw_stack *stack, uint32_t number, size_t offset,
                                size_t bytes);

/* A library call has returned a result to the host that depends on that origin. */
void cuw_values_report_result(const cuw_stack *stack, const char *call, uint32_t number);

/* Looks at the source of a download, in its stream and right behind it. The block may be null. */
void cuw_values_check_download(const cuw_region *from, const cuw_block *block, cuw_stream stream,
                               const cuw_stack *stack);

#endif
