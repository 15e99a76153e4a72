/* Turns what kernels have recorded into findings. */
#ifndef CUW_CHECKERS_ACCESS_FAULTS_H
#define CUW_CHECKERS_ACCESS_FAULTS_H

#include "checkers/access/launches.h"
#include "core/kernels/device_code.h"

/* A fault of a launch that has ended, with what the host adds to it. */
typedef struct cuw_read_fault {
    struct cuw_read_fault *next;
    cuw_device_fault fault;
    cuw_checked_launch launch; /* with no kernel if it is too old */
    uint64_t count;            /* 0 if it is not known */
    const cuw_check_site *site;
    const cuw_ptx_symbol *variable; /* that the access has left, or null */
    const cuw_stack *frames;
    uintptr_t home;    /* the base of the block that the pointer was used for, or 0 */
    bool is_witnessed; /* the launch also used a shifted pointer for its home */
    bool is_on_heap;   /* the pointer and the size are a block's of the device's malloc */
    bool has_failed;   /* the kernel, at this access */
    /* With no site, it is not an access but something else that has stopped a kernel on the CPU. */
    cuw_cause stop;
    const char *words;
} cuw_read_fault;

/* Keeps a copy for the next collection. Needs CUW_LOCK_ACCESS. The table may be null. */
void cuw_faults_add(cuw_read_fault *read, const cuw_table *table);

typedef enum {
    CUW_READ_ENDED, /* the faults of launches that are known to have ended */
    CUW_READ_ALL,
    CUW_READ_AFTER_FAILURE
} cuw_reading;

void cuw_faults_collect(cuw_reading how);

/* diagnosis.c: makes a late finding of the fault, unless the access turns out to be right. */
void cuw_fault_report(const cuw_read_fault *read);

#endif
