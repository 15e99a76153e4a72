/* A kernel on the CPU sees the table of blocks as it was at the kernel's launch, however much later
 * it runs. Copying the table for each launch would take quadratic time in a program that allocates
 * between its launches. So a snapshot holds only its difference from the one before. It gets a
 * whole table when its kernel needs one, usually by taking over that of the snapshot before.
 * Callers hold CUW_LOCK_ACCESS. */
#ifndef CUW_CHECKERS_ACCESS_SNAPSHOTS_H
#define CUW_CHECKERS_ACCESS_SNAPSHOTS_H

#include "checkers/access/table.h"

typedef struct cuw_snapshot cuw_snapshot;

/* Both return null if memory has run out. The table can be read without the lock until the snapshot
 * is released. */
cuw_snapshot *cuw_snapshot_take(void);
const cuw_table *cuw_snapshot_table(cuw_snapshot *snapshot);

void cuw_snapshot_release(cuw_snapshot *snapshot);

#endif
