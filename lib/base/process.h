/* The state of the process and of the thread, which runtime/ and the entrances set. */
#ifndef CUW_BASE_PROCESS_H
#define CUW_BASE_PROCESS_H

#include "base/base.h"

typedef struct {
    bool sees_all; /* an entrance sees every CUDA call of the program */
    /* The backend is a GPU. A test may also set this, to have the checks treat the simulator as
     * one. */
    bool has_gpu;
    bool may_watch_pairs;      /* The program declares pairs, and this mode watches them. */
    _Atomic bool active;       /* this process, and not only its parent, has made a call */
    _Atomic bool closing;      /* exit has gone so far that CUDA may be shutting down */
    _Atomic bool finishing;    /* the last report is being written */
    _Atomic bool is_dying;     /* The last checks before a sudden end have begun. */
    _Atomic bool is_failing;   /* That end is a signal, an abort, or an exit with a failure. */
    _Atomic bool has_launched; /* a kernel of our own */
    _Atomic bool has_trapped;  /* Our checks have ended a kernel, and have reported why. */
    _Atomic int captures;      /* of streams, under way, as far as an entrance has seen */
    uint64_t first_serial;     /* blocks with a lower serial are a parent process's */
} cuw_process_state;

CUW_SHARED extern cuw_process_state cuw_process;

/* Nonzero while this thread runs the library. Hooks pass such a thread's calls straight on. */
CUW_SHARED extern _Thread_local int cuw_inside;
/* The function of the simulated runtime that this thread is in, or null. */
CUW_SHARED extern _Thread_local const char *cuw_runtime_function;
/* Set while this thread reports from what may be a signal handler, and so must not call malloc. */
extern _Thread_local bool cuw_in_signal;

/* Set by CUDA_LAUNCH_BLOCKING=1. A launch may then never return, and one that returns a fault has
 * caused it. */
CUW_SHARED extern bool cuw_launches_block;

#endif
