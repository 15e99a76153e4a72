/* The short path for repeated library calls on a GPU.
 *
 * A solver's inner loop mostly repeats a few library calls with the same arguments, and checking
 * each of them again would find nothing new. Call a "series" the consecutive library calls of one
 * thread in one stream, with no allocation, free, wait or other work between them. No block changes
 * during a series, and no other work can be ordered after one of its calls without being ordered
 * after all of them. So a call with the same arguments as an earlier call of the series has the
 * same valid operands, and races with exactly the same work. Its checks can be skipped.
 *
 * The last 16 checked calls of the current series are remembered. To tell whether the series has
 * ended, we add the version counters of the registry and of the vector clocks. Every event that
 * ends a series increases that sum. A call is a repeat if the sum is unchanged since the last
 * checked call, the thread and the stream are the same, and its function, pointer mode and
 * arguments match a remembered call. */
#ifndef CUW_OPS_LIBRARY_LIBRARY_REPEATS_H
#define CUW_OPS_LIBRARY_LIBRARY_REPEATS_H

#include "device/device.h"

enum { CUW_MOST_LIBRARY_ARGUMENTS = 32 };

/* Everything that determines a call's operands. */
typedef struct {
    const void *function;
    cuw_stream stream;
    int pointer_mode;
    size_t count;
    const uintptr_t *arguments;
    uint64_t version; /* Set by cuw_library_call_repeats. */
} cuw_library_key;

/* Returns whether the call is a repeat. If so, it has been counted, and the caller only has to
 * forward it to the library. */
CUW_SHARED bool cuw_library_call_repeats(cuw_library_key *key);
/* Adds a call to the series. Call this after a call that was not a repeat has passed its checks and
 * succeeded. */
CUW_SHARED void cuw_library_call_remember(const cuw_library_key *key);

#endif
