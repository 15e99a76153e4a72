/* Replay: before a kernel is launched on the GPU, a few of its thread blocks are run in the CPU
 * executor, with all the checks of --cpu.
 *
 * A replay has four steps:
 *
 *   1. choice.c decides whether this launch is replayed, and picks the thread blocks.
 *   2. code.c finds the kernel's PTX, and we wait, with a time limit, for the stream's earlier
 *      work. Device memory then holds what the kernel will see.
 *   3. The executor runs the chosen blocks. view.c copies each page of device memory to the host
 *      when it is first touched, and all stores go to that private copy.
 *   4. The copy and any printed output are discarded, and the real launch goes ahead.
 *
 * CUDA may run a grid's blocks in any order. So running some blocks on the memory as it is at the
 * launch is the start of a legal execution, and any fault found there can also happen on the
 * device. A block that does something the replay cannot follow, such as waiting for another kernel,
 * is left unfinished, and the summary counts that. */
#ifndef CUW_OPS_REPLAY_REPLAY_H
#define CUW_OPS_REPLAY_REPLAY_H

#include "core/kernels/footprint.h"
#include "ops/replay/choice.h"
#include "ops/replay/code.h"

/* The driver queries that a replay needs. */
typedef struct {
    /* Returns the kernel's module, or null for a kernel of NVIDIA's libraries. The result is valid
     * while the module is loaded. */
    cuw_loaded_code *(*code_of)(const void *handle, const char *symbol);
    /* Returns the address of a variable in the current context, or 0. */
    uintptr_t (*find_variable)(const cuw_loaded_code *code, const char *name);
    int (*architecture)(void);
    /* Waits, for at most that long, until a launch in the stream could start. Returns
     * CUW_RESULT_NOT_READY if the time has run out. It fails for a stream of another context. */
    cuw_result (*await_turn)(cuw_stream stream, uint64_t nanoseconds);
} cuw_replay_driver;

/* The interposed driver hooks set this. */
CUW_SHARED extern const cuw_replay_driver *cuw_replay_driver_queries;

typedef struct {
    cuw_footprint *footprint;  /* The replayed accesses, or null. The caller releases it. */
    bool awaits_others;        /* The kernel waits for a flag that other work sets. */
    cuw_launch_site *replayed; /* The site that was replayed, or null. */
} cuw_replay_outcome;

/* Replays the launch if a replay is due. Call this before the real launch. */
cuw_replay_outcome cuw_replay(cuw_call *call, const cuw_launch *launch);
/* Call this after the real launch, with whether the driver accepted it. */
void cuw_replay_launched(const cuw_replay_outcome *outcome, bool was_accepted);

#endif
