/* Writes which call sites hold device memory, and how much is live over time. These are not
 * findings. Callers must hold no lock. */
#ifndef CUW_REPORT_PROSE_HOLDERS_H
#define CUW_REPORT_PROSE_HOLDERS_H

#include "base/block.h"

/* Writes the list to the log, and also to stderr if `heading` is set. */
void cuw_holders_write(const char *reason, const char *heading, const cuw_holder *holders,
                       size_t count);

/* Updates the log's timeline of live device bytes. Records become rarer as the run goes on. With
 * `last`, a record is always written. */
void cuw_holders_track(uint64_t live_bytes, bool last);

#endif
