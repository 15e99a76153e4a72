/* Follows each NaN and infinity from its birth, which is the instruction that made it.
 *
 * Such a value is marked in the same shadow as an undefined value, with CUW_IS_NOT_FINITE in its
 * origin. The marked bits are those of its exponent, which are all ones. So the marks can pass
 * through integer code that moves, splits or masks a float, and they are dropped when one of the
 * marked bits is cleared. The program's own constants, and data that it copies from the host, are
 * never marked. */
#ifndef CUW_PTX_EXECUTE_MEMORY_NOT_FINITE_H
#define CUW_PTX_EXECUTE_MEMORY_NOT_FINITE_H

#include "ptx/execute/memory/undefined.h"

/* Computes the marks of an op's result from those of its inputs, and returns the lanes that have
 * any. It must be called before the op runs. */
uint32_t cuw_not_finite_follow(const cuw_running *run, const cuw_op *op,
                               cuw_undefined marks[CUW_LANES]);

/* Marks the NaNs and infinities that the op has made. Its inputs must not have been overwritten. */
void cuw_not_finite_find_births(cuw_running *run, const cuw_op *op, const cuw_slot *result);

/* Tells the birth watcher of the birth, and returns the marks for its value. `exponent` is one of
 * the masks in shadow.h. */
cuw_undefined cuw_not_finite_name(cuw_running *run, const cuw_op *op, uint32_t lane,
                                  cuw_birth birth, uint64_t exponent);

/* Returns the marks that still apply, because the marked bits are still ones in the value. */
cuw_undefined cuw_not_finite_keep(cuw_undefined marks, uint64_t value);

#endif
