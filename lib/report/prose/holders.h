/* Writes who holds device memory, and how much is live over time. These are no findings. Callers
 * hold no lock. */
#ifndef CUW_REPORT_PROSE_HOLDERS_H
#define CUW_REPORT_PROSE_HOLDERS_H

#include "base/block.h"

/* To the log, and with a `heading` also to stderr. */
void cuw_holders_write(const char *reason, const char *heading, const cuw_holder *holders,
                       size_t count);

/* Tells the timeline of the live device bytes. It writes ever more rarely, unless `last`. */
void cuw_holders_track(uint64_t live_bytes, bool last);

#endif
