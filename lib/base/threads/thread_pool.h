/* Runs functions in the library's own threads. Starting a thread takes longer than a small kernel
 * does, so a thread that has finished waits for a while to be given another function. */
#ifndef CUW_BASE_THREADS_THREAD_POOL_H
#define CUW_BASE_THREADS_THREAD_POOL_H

#include "base/base.h"

/* Starts the function at once, however many others are running. Its thread has the signal mask that
 * cuw_thread_start gives. Returns false if no thread could be started. */
bool cuw_thread_pool_run(void (*function)(void *), void *argument);

/* Yields the core until the counter no longer has the given value, but only for about as long as
 * it would take to fall asleep and be woken. Returns whether the counter has changed. */
bool cuw_spin_while_equal(const _Atomic uint64_t *counter, uint64_t value);

#endif
