/* Keeps the program from blocking SIGSEGV. Linux kills a thread that faults while it blocks that
 * signal, and the checkers make threads fault on the pages that they protect. POSIX leaves such a
 * fault undefined, so no correct program depends on the signal being blocked. */
#ifndef CUW_ENTRY_PRELOAD_MASKS_H
#define CUW_ENTRY_PRELOAD_MASKS_H

#include <signal.h>

/* Stores the mask without SIGSEGV in `copy` and returns that. Returns `mask` itself if it needs no
 * change. */
const sigset_t *mask_without_faults(const sigset_t *mask, sigset_t *copy);

#endif
