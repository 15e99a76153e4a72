/* Reads the GPU core dump that `cuwarden run --fence` has the driver write when a kernel faults. */
#ifndef CUW_DEVICE_CORE_DUMP_H
#define CUW_DEVICE_CORE_DUMP_H

#include "device/device.h"

/* This environment variable names the folder for dumps. Each dump is named by its process id. */
#define CUW_DUMPS_VARIABLE "CUWARDEN_DUMPS"

enum { CUW_DUMP_LANES = 32, CUW_DUMP_SYMBOL = 4096 };

/* What is known of the warp that a dump shows. */
typedef enum {
    CUW_WARP_UNKNOWN, /* It may not be the faulting warp, which may have exited. */
    CUW_WARP_WAITING, /* It is the faulting warp, which waits for its load. */
    CUW_WARP_STOPPED  /* Its first thread has failed an assertion, or has trapped. */
} cuw_dump_warp;

typedef struct {
    cuw_result status; /* The status that CUDA gives this kind of fault. */
    char line[400];    /* "FILE:LINE", or empty */
    /* The symbol of the faulting kernel, or else of the device function that faulted, or empty. */
    char symbol[CUW_DUMP_SYMBOL];
    cuw_dump_warp warp;
    /* The threads of that warp. Not all of them need have made a bad access. */
    int count;
    struct {
        char name[64];     /* as in "block (0,0,0), thread (1,0,0)" */
        uintptr_t address; /* The address accessed, or 0 if its registers were overwritten. */
    } threads[CUW_DUMP_LANES];
    unsigned bytes; /* The size of the access. */
} cuw_core_dump;

/* Returns whether the driver writes dumps, for us or for the user. After it has written one, it may
 * run the work that follows the faulting kernel for a moment. */
bool cuw_core_dump_is_enabled(void);
/* Returns null unless the driver has written a dump. The synchronising call during which the driver
 * wrote it still returns success. */
const cuw_core_dump *cuw_core_dump_read(void);
/* Deletes the dump's file. Call this after the fault has been reported. */
void cuw_core_dump_remove(void);

#endif
