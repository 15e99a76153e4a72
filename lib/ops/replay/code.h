/* The program's device code, in the form that a replay runs. */
#ifndef CUW_OPS_REPLAY_CODE_H
#define CUW_OPS_REPLAY_CODE_H

#include "ptx/execute/program.h"

typedef struct cuw_read_code {
    struct cuw_read_code *next;
    cuw_program *program;        /* It is null if the image has no PTX that we can use. */
    _Atomic unsigned footprints; /* The program is kept while any of them refers to it. */
} cuw_read_code;

/* The code of one of the driver's modules or libraries. */
typedef struct {
    const void *owner; /* the handle of that module or library */
    const void *image;
    bool is_library;
    uint64_t identity;   /* It is the same each time that this image is loaded. */
    cuw_read_code *read; /* It is null until a kernel is first due for a replay. */
} cuw_loaded_code;

/* Reads the PTX, unless that has been done. Returns null if memory has run out. */
cuw_read_code *cuw_code_read(cuw_loaded_code *code, int architecture);
/* Frees what has been read of unloaded code, as soon as nothing refers to it. */
CUW_SHARED void cuw_code_unloaded(const cuw_loaded_code *code);

#endif
