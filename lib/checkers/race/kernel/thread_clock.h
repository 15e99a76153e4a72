/* A vector clock over any number of agents. It never changes, and shares its parts with the clocks
 * that it was made from, so that a flag which gathers a million threads costs a logarithm for each.
 * Null is the empty clock. */
#ifndef CUW_CHECKERS_RACE_KERNEL_THREAD_CLOCK_H
#define CUW_CHECKERS_RACE_KERNEL_THREAD_CLOCK_H

#include "base/base.h"

typedef struct cuw_thread_clock cuw_thread_clock;

/* 0 for an agent that it lacks. */
uint32_t cuw_thread_clock_time(const cuw_thread_clock *clock, uint64_t agent);

/* These replace *into, and return false if memory has run out. The first adds its steps to *effort.
 */
bool cuw_thread_clock_join(cuw_thread_clock **into, cuw_thread_clock *from, int64_t *effort);
bool cuw_thread_clock_raise(cuw_thread_clock **into, uint64_t agent, uint32_t time);
void cuw_thread_clock_clear(cuw_thread_clock **clock);

#endif
