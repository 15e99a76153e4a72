/* Tells the blocks that libraries and frameworks keep until exit from those that leak with a
 * handle. Callers hold CUW_LOCK_REGISTRY. */
#ifndef CUW_CHECK_KEEPERS_H
#define CUW_CHECK_KEEPERS_H

#include "registry/blocks.h"

/* The block is being freed. */
void cuw_keepers_note_free(const cuw_block *block);

/* Whether a live block is somebody else's to keep, so that the program could not free it. */
bool cuw_keepers_keep(const cuw_block *block);

#endif
