/* Runs a few blocks of a GPU's launch on the CPU first, with every check.
 *
 * CUDA may run a grid's blocks in any order. So running some of them on the memory as it is when
 * the launch begins is the start of a legal execution, and what goes wrong there can go wrong on
 * the device. Their stores and output are discarded. A block that does something which we cannot
 * follow is left unfinished, and that is counted. */
#ifndef CUW_OPS_REPLAY_REPLAY_H
#define CUW_OPS_REPLAY_REPLAY_H

#include "core/footprint.h"
#include "ops/launch.h"

/* The program's device code, as one of the driver's modules or libraries holds it. */
typedef struct {
    const void *owner; /* the handle of that module or library */
    const void *image;
    bool is_library;
    bool has_program; /* An attempt has been made to read it. */
    struct cuw_program *program;
} cuw_loaded_code;

/* The questions that a replay has for the driver. */
typedef struct {
    /* Returns null for a kernel of NVIDIA's libraries. The result lasts while the code is loaded.
     */
    cuw_loaded_code *(*code_of)(const void *handle, const char *symbol);
    /* Returns the address of a variable in the current context, or 0. */
    uintptr_t (*find_variable)(const cuw_loaded_code *code, const char *name);
    int (*architecture)(void);
    /* As cudaStreamQuery, but it disturbs no other thread's capture. */
    cuw_result (*query)(cuw_stream stream);
} cuw_replay_driver;

/* The hooks set this. */
CUW_SHARED extern const cuw_replay_driver *cuw_replay_asks;

/* Comes before the real launch, and replays it if it is due. Returns the memory that its blocks
 * have touched, which the caller releases, or null. */
cuw_footprint *cuw_replay(cuw_call *call, const cuw_launch *launch);

#endif
