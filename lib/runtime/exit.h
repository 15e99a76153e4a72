/* The last checks and the last report of a process. */
#ifndef CUW_RUNTIME_EXIT_H
#define CUW_RUNTIME_EXIT_H

#include "base/base.h"

/* Call it once CUDA has started, so that our exit handler runs before CUDA's. */
void cuw_exit_register(void);
/* Call it again after each call. */
void cuw_exit_keep_first(void);

/* Around a call of the API. False if another thread is exiting, so that CUDA must not be used. */
bool cuw_exit_enter_api(void);
void cuw_exit_leave_api(void);
void cuw_exit_forget_other_threads(void);

#endif
