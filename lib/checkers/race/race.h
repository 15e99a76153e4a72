/* Finds uses of a block that nothing orders, whichever came first in this run. */
#ifndef CUW_CHECKERS_RACE_RACE_H
#define CUW_CHECKERS_RACE_RACE_H

#include "registry/blocks.h"
#include "report/finding.h"
#include "sync/clocks.h"

/* The unfinished uses that are remembered: of one block, and of how many blocks. */
enum { CUW_USES_PER_BLOCK = 64, CUW_BLOCKS_IN_USE = 4096 };

typedef struct {
    enum { CUW_READS, CUW_WRITES, CUW_IS_GIVEN, CUW_ALLOCATES, CUW_FREES } does;
    bool doubtful;     /* a kernel's pointer that may be a struct's padding, or go unused */
    bool seems_to_end; /* its call looks blocking, but may return before the work has ended */
    const char *what;  /* "download", or a kernel's name */
    const cuw_stack *stack;
    cuw_stream stream; /* null for the host */
    cuw_epoch epoch;
    cuw_region region; /* of a read or a write */
    uintptr_t into;    /* where a linear download puts it, or 0 */
} cuw_access;

/* Only where every wait is seen, unless the options say otherwise. */
bool cuw_races_enabled(void);

/* Checks the access against the block's unfinished ones, and remembers it. Under no lock. */
void cuw_races_note(const cuw_block *block, const cuw_access *access);
/* For a stream-ordered allocation or free; a free with no stream is one by cudaFree. */
void cuw_races_note_lifetime(const cuw_block *block, bool frees, cuw_stream stream,
                             const cuw_stack *stack);

/* Reports two accesses. `evidence` ends the message. */
void cuw_races_report(const cuw_block *block, const cuw_access *earlier, const cuw_access *later,
                      cuw_severity severity, const char *evidence);

#endif
