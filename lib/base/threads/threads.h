/* Starts the library's own threads. */
#ifndef CUW_BASE_THREADS_THREADS_H
#define CUW_BASE_THREADS_THREADS_H

#include "base/base.h"
#include <pthread.h>

/* Returns whether the thread has started. If `joinable` is null, the thread is detached.
 *
 * From its first instruction the thread blocks every signal but those of its own faults. A signal
 * that is sent to the process therefore reaches one of the program's threads, and neither the
 * program's handlers nor the last checks before a fatal signal can hold up our work. */
CUW_SHARED bool cuw_thread_start(pthread_t *joinable, void *(*function)(void *), void *argument);

#endif
