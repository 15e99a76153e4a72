/* Runs a few blocks of a GPU's launch on the CPU first, with every check.
 *
 * CUDA may run a grid's blocks in any order. So running some of them on the memory as it is when
 * the launch begins is the start of a legal execution, and what goes wrong there can go wrong on
 * the device. Their stores and output are discarded. A block that does something which we cannot
 * follow is left unfinished, and that is counted. */
#ifndef CUW_OPS_REPLAY_REPLAY_H
#define CUW_OPS_REPLAY_REPLAY_H

#include "core/kernels/footprint.h"
#include "ops/replay/choice.h"
#include "ops/replay/code.h"

/* The questions that a replay has for the driver. */
typedef struct {
    /* Returns null for a kernel of NVIDIA's libraries. The result lasts while the code is loaded.
     */
    cuw_loaded_code *(*code_of)(const void *handle, const char *symbol);
    /* Returns the address of a variable in the current context, or 0. */
    uintptr_t (*find_variable)(const cuw_loaded_code *code, const char *name);
    int (*architecture)(void);
    /* Waits, for at most that long, until a launch in the stream could start. Returns
     * CUW_RESULT_NOT_READY if the time has run out. It fails for a stream of another context. */
    cuw_result (*await_turn)(cuw_stream stream, uint64_t nanoseconds);
} cuw_replay_driver;

/* The hooks set this. */
CUW_SHARED extern const cuw_replay_driver *cuw_replay_asks;

typedef struct {
    cuw_footprint *footprint;  /* of the replayed blocks, which the caller releases; or null */
    bool awaits_others;        /* The kernel waits for a flag that other work sets. */
    cuw_launch_site *replayed; /* or null */
} cuw_replay_outcome;

/* Comes before the real launch, and replays it if that is due. */
cuw_replay_outcome cuw_replay(cuw_call *call, const cuw_launch *launch);
/* Comes after the real launch, which the driver may have refused. */
void cuw_replay_launched(const cuw_replay_outcome *outcome, bool was_accepted);

#endif
