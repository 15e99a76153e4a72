/* Stream-ordered blocks that have left the quarantine, and wait to be allocated again. They were
 * marked as new in one batch, so an allocation that gets one launches nothing. */
#ifndef CUW_CHECKERS_REDZONE_SPARES_H
#define CUW_CHECKERS_REDZONE_SPARES_H

#include "base/block.h"
#include "device/device.h"

/* Takes over a renewed block, unless this returns false. Its record stays quarantined, so that a
 * stale pointer is still known for one. */
bool cuw_spares_add(const cuw_block *block);

/* If a spare can serve as the described block, plans that and sets its addresses, id and context.
 */
bool cuw_spares_take(cuw_block *block, cuw_stream stream);

/* Frees them all. Returns whether there were any. */
bool cuw_spares_release(void);

#endif
