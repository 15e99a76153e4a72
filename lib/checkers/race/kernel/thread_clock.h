/* A vector clock over any number of agents. A clock is immutable, and shares its structure with the
 * clocks that it was made from. So a flag that collects a million threads costs logarithmic time
 * for each. Null is the empty clock. */
#ifndef CUW_CHECKERS_RACE_KERNEL_THREAD_CLOCK_H
#define CUW_CHECKERS_RACE_KERNEL_THREAD_CLOCK_H

#include "base/base.h"

typedef struct cuw_thread_clock cuw_thread_clock;

/* Returns the agent's time, or 0 if the clock has no entry for it. */
uint32_t cuw_thread_clock_time(const cuw_thread_clock *clock, uint64_t agent);

/* The next two replace *into by a new clock, and return false if memory has run out. A join adds
 * the number of its steps to *effort. A raise makes the agent's time at least `time`. */
bool cuw_thread_clock_join(cuw_thread_clock **into, cuw_thread_clock *from, int64_t *effort);
bool cuw_thread_clock_raise(cuw_thread_clock **into, uint64_t agent, uint32_t time);
void cuw_thread_clock_clear(cuw_thread_clock **clock);

#endif
