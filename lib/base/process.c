#include "base/process.h"

cuw_process_state cuw_process;
_Thread_local int cuw_inside;
_Thread_local bool cuw_in_signal;
_Thread_local const char *cuw_runtime_function;
