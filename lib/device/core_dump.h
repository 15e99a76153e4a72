/* What cuda-gdb finds in the dump that `cuwarden run --fence` asks for at a kernel's fault. */
#ifndef CUW_DEVICE_CORE_DUMP_H
#define CUW_DEVICE_CORE_DUMP_H

#include "device/device.h"

/* Names the folder in which the driver leaves each process's dump, under its process number. */
#define CUW_DUMPS_VARIABLE "CUWARDEN_DUMPS"

enum { CUW_DUMP_LANES = 32 };

typedef struct {
    cuw_result status; /* that CUDA gives such a fault */
    char line[400];    /* "FILE:LINE", or empty */
    /* The threads of the warp, which need not all be at fault. */
    int count;
    struct {
        char name[64];     /* as in "block (0,0,0), thread (1,0,0)" */
        uintptr_t address; /* that the instruction used, or 0 if its registers have changed */
    } threads[CUW_DUMP_LANES];
    unsigned bytes; /* of the access */
} cuw_core_dump;

/* Null unless the driver has written a dump. The wait that caused it returns success all the same.
 */
const cuw_core_dump *cuw_core_dump_read(void);
/* After it has been reported. */
void cuw_core_dump_remove(void);

#endif
