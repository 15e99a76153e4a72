/* Looks for marked NaNs and infinities in simulated device memory that the program passes on, for
 * example by downloading it. That is called the value's arrival. */
#ifndef CUW_CHECKERS_FINITE_ARRIVALS_H
#define CUW_CHECKERS_FINITE_ARRIVALS_H

#include "report/finding.h"

/* Queues a late finding for each source line that produced such a value in the region. `words` is a
 * static string, such as "it reached a comparison". `block` may be null. */
void cuw_arrivals_check(const cuw_region *region, const cuw_block *block, const char *words,
                        const cuw_stack *stack);

/* A program often fails because of a NaN that it has never downloaded, as when its time step
 * collapses. This raises a finding for each line whose values are in live device blocks. */
void cuw_arrivals_check_after_failure(void);

/* Returns whether the bytes hold a marked NaN or infinity, and if so describes its birth. */
bool cuw_arrivals_find_birth(uintptr_t address, size_t bytes, cuw_birth_facts *facts);

#endif
