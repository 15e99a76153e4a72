/* Recognises a library call that needs no checks, because it repeats one that has just had them.
 *
 * Take a series of library calls in one stream, with no allocation, free, wait or other work
 * between them. Nothing can be ordered after one of these calls without being ordered after all of
 * them. So a second call with the same arguments has the same valid operands as the first, and
 * races with exactly the same work. A solver's inner loop mostly consists of such calls. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_REPEATS_H
#define CUW_OPS_LIBRARY_LIBRARY_REPEATS_H

#include "device/device.h"

enum { CUW_MOST_LIBRARY_ARGUMENTS = 32 };

/* Everything that a call's operands follow from. */
typedef struct {
    const void *function;
    cuw_stream stream;
    int pointer_mode;
    size_t count;
    const uintptr_t *arguments;
    uint64_t version; /* cuw_library_call_repeats sets it. */
} cuw_library_key;

/* If the call is a repeat, this counts it. The caller then only has to make it. */
CUW_SHARED bool cuw_library_call_repeats(cuw_library_key *key);
/* The call was no repeat, and has now been checked and made with success. */
CUW_SHARED void cuw_library_call_remember(const cuw_library_key *key);

#endif
