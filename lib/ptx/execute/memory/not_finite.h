/* Follows each NaN and infinity from its birth, which is the instruction that made it.
 *
 * Such a value is marked in the same shadow as an undefined one, with CUW_IS_NOT_FINITE in its
 * origin. The marked bits are those of its exponent, which are all ones. So the marks can pass
 * through integer code that moves, splits or masks a float, and they end when one of the marked
 * bits is cleared. The program's own constants and uploads are never marked. */
#ifndef CUW_PTX_EXECUTE_MEMORY_NOT_FINITE_H
#define CUW_PTX_EXECUTE_MEMORY_NOT_FINITE_H

#include "ptx/execute/memory/undefined.h"

/* Comes before a computation whose inputs have marks in those lanes, and gives its results' marks.
 */
void cuw_not_finite_follow(const cuw_running *run, const cuw_op *op, uint32_t lanes,
                           cuw_undefined marks[CUW_LANES]);

/* Marks the NaNs and infinities that the op has made. Its inputs must not have been overwritten. */
void cuw_not_finite_find_births(cuw_running *run, const cuw_op *op, const cuw_slot *result);

/* Tells the birth watcher of the birth, and returns the marks for its value. `exponent` is one of
 * the masks in shadow.h. */
cuw_undefined cuw_not_finite_name(cuw_running *run, const cuw_op *op, uint32_t lane,
                                  cuw_birth birth, uint64_t exponent);

/* Returns those of the marks that the value still bears out. */
cuw_undefined cuw_not_finite_keep(cuw_undefined marks, uint64_t value);

#endif
