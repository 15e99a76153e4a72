/* Looks for marked NaNs and infinities in simulated device memory that the program hands on. */
#ifndef CUW_CHECKERS_FINITE_ARRIVALS_H
#define CUW_CHECKERS_FINITE_ARRIVALS_H

#include "report/finding.h"

/* Makes a late finding for each line that has given birth to a value in the region. The words are
 * lasting, as in "it reached a comparison". The block may be null. */
void cuw_arrivals_check(const cuw_region *region, const cuw_block *block, const char *words,
                        const cuw_stack *stack);

/* Returns whether the bytes hold such a value, and describes its birth. */
bool cuw_arrivals_find_birth(uintptr_t address, size_t bytes, cuw_birth_facts *facts);

#endif
