/* Turns the faults that kernels have recorded into findings. */
#ifndef CUW_CHECKERS_ACCESS_FAULTS_H
#define CUW_CHECKERS_ACCESS_FAULTS_H

#include "checkers/access/launches.h"
#include "core/kernels/device_code.h"

/* A fault of a launch that has ended, with what the host adds to it. */
typedef struct cuw_read_fault {
    struct cuw_read_fault *next;
    cuw_device_fault fault;
    cuw_checked_launch launch; /* Its kernel is null if the launch is too old to be remembered. */
    uint64_t count;            /* How often the fault occurred, or 0 if that is not known. */
    const cuw_check_site *site;
    const cuw_ptx_symbol *variable; /* The variable that the access has overrun, or null. */
    const cuw_stack *frames;
    uintptr_t home;    /* The base of the block that the pointer was used for, or 0. */
    bool is_witnessed; /* The launch also used this shifted pointer for the block at `home`. */
    bool is_on_heap;   /* The fault's pointer and size describe a block of the device's malloc. */
    bool has_failed;   /* The kernel failed at this access. */
    /* If `site` is null, the fault is not an access, and these two say what went wrong instead. */
    cuw_cause stop;
    const char *words;
} cuw_read_fault;

/* Keeps a copy of the fault for cuw_faults_collect. The caller holds CUW_LOCK_ACCESS. `table` may
 * be null. */
void cuw_faults_add(cuw_read_fault *read, const cuw_table *table);

typedef enum {
    CUW_READ_ENDED, /* Only the faults of launches that are known to have ended. */
    CUW_READ_ALL,
    CUW_READ_AFTER_FAILURE
} cuw_reading;

void cuw_faults_collect(cuw_reading how);

/* Queues a late finding for the fault, unless the access turns out to be valid. It is defined in
 * diagnosis.c. */
void cuw_fault_report(const cuw_read_fault *read);

#endif
