/* The state of the process and of the thread, which runtime/ and entry/ set. */
#ifndef CUW_BASE_PROCESS_H
#define CUW_BASE_PROCESS_H

#include "base/base.h"

typedef struct {
    bool has_hooks; /* The hooks are loaded, so every CUDA call of the program is seen. */
    /* The backend is a GPU. A test may also set this, to have the checks treat the simulator as
     * one. */
    bool has_gpu;
    bool may_watch_pairs;   /* The program declares pairs, and this mode watches them. */
    _Atomic bool active;    /* This process has made a call itself, and not only its parent. */
    _Atomic bool closing;   /* The process is exiting, and CUDA may be shutting down. */
    _Atomic bool finishing; /* The final report is being written. */
    _Atomic bool is_dying;  /* The last checks before _exit, exec or a fatal signal have begun. */
    /* The process is ending by a signal, an abort, or a failing exit status. */
    _Atomic bool is_failing;
    _Atomic bool has_launched; /* We have launched a kernel of our own. */
    _Atomic bool has_trapped;  /* Our checks have ended a kernel, and have reported why. */
    _Atomic int captures;      /* The number of stream captures that are known to be under way. */
    uint64_t first_serial;     /* Blocks with a lower serial belong to a parent process. */
} cuw_process_state;

CUW_SHARED extern cuw_process_state cuw_process;

/* Nonzero while this thread runs cuwarden's own code. The hooks do not check such a thread's
 * calls. */
CUW_SHARED extern _Thread_local int cuw_inside;
/* The name of the simulated runtime's function that this thread is in, or null. */
CUW_SHARED extern _Thread_local const char *cuw_runtime_function;
/* Set while this thread may be reporting from a signal handler, and so must not call malloc. */
extern _Thread_local bool cuw_in_signal;

/* Set by CUDA_LAUNCH_BLOCKING=1. A launch call may then never return, and if it returns a fault,
 * its own kernel caused that fault. */
CUW_SHARED extern bool cuw_launches_block;

#endif
