/* Loads the PTX of the program's modules into the CPU executor, when a replay first needs it. */
#ifndef CUW_OPS_REPLAY_CODE_H
#define CUW_OPS_REPLAY_CODE_H

#include "ptx/execute/program.h"

typedef struct cuw_read_code {
    struct cuw_read_code *next;
    cuw_program *program;        /* Null if the image has no usable PTX. */
    _Atomic unsigned footprints; /* How many footprints refer to the program and keep it alive. */
} cuw_read_code;

/* The code of one of the driver's modules or libraries. */
typedef struct {
    const void *owner; /* The handle of the module or library. */
    const void *image;
    bool is_library;
    uint64_t identity;   /* A value that is the same each time this image is loaded. */
    cuw_read_code *read; /* Null until one of its kernels is due for a replay. */
} cuw_loaded_code;

/* Parses the PTX on the first call. Returns null if memory has run out. */
cuw_read_code *cuw_code_read(cuw_loaded_code *code, int architecture);
/* Frees the parsed PTX of an unloaded module. If footprints still refer to it, a later call frees
 * it. */
CUW_SHARED void cuw_code_unloaded(const cuw_loaded_code *code);

#endif
