/* A download beside a kernel that was given its block is a race only if the kernel writes. So the
 * block is compared with what the download brought, once both have ended. */
#ifndef CUW_CHECKERS_RACE_EVIDENCE_H
#define CUW_CHECKERS_RACE_EVIDENCE_H

#include "base/access.h"

/* One of the two is the download. */
void cuw_evidence_seek(const cuw_block *block, const cuw_access *earlier, const cuw_access *later);
/* Something else may change this block, or any for null. Needs CUW_LOCK_ORDER. */
void cuw_evidence_spoil(const cuw_block *block);
/* After the host has learnt of work that has ended. */
void cuw_evidence_settle(void);

#endif
