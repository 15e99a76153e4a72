/* Runs the last checks and writes the final report when the process calls exit. */
#ifndef CUW_RUNTIME_EXIT_H
#define CUW_RUNTIME_EXIT_H

#include "base/base.h"

/* Registers our exit handler. Call this after CUDA has started, so that the handler runs before
 * CUDA's own. */
void cuw_exit_register(void);
/* Keeps our exit handler ahead of compute-sanitizer's. Call this at the end of every checked
 * call. */
void cuw_exit_precede_sanitizer(void);

/* Call these around each API call. cuw_exit_enter_api returns false if another thread is exiting,
 * in which case CUDA must not be used. */
bool cuw_exit_enter_api(void);
void cuw_exit_leave_api(void);
void cuw_exit_forget_other_threads(void);

#endif
