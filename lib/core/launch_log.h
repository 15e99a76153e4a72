/* The latest launches and their pointer arguments, to say who may have done a corruption or a
 * fault. */
#ifndef CUW_CORE_LAUNCH_LOG_H
#define CUW_CORE_LAUNCH_LOG_H

#include "core/call.h"
#include "registry/blocks.h"
#include "sync/clocks.h"

enum { CUW_HISTORY_LAUNCHES = 1024, CUW_LAUNCH_POINTERS = 48 };

typedef struct {
    uintptr_t address;
    uint64_t serial;    /* of its block, or 0 */
    uint16_t parameter; /* from 0 */
    bool direct;        /* the parameter itself, and not a word inside a struct */
    uint8_t state;      /* cuw_state at the launch */
} cuw_pointer_argument;

typedef struct {
    uint64_t number;
    const char *name;
    const cuw_stack *stack;
    cuw_stream stream;
    cuw_epoch epoch;
    int pointer_count;
    cuw_pointer_argument pointers[CUW_LAUNCH_POINTERS];
} cuw_launch_record;

/* Sets the launch's number. Needs CUW_LOCK_ORDER. */
void cuw_launch_log_add(cuw_launch_record *launch);

/* The number up to which all launches are known to have ended. */
uint64_t cuw_launch_log_ended(void);
/* Every red zone has been seen whole after those launches. */
void cuw_launch_log_acquit(uint64_t number);

/* Adds the launches that may have corrupt the block: `pinpointed` if that is not 0, or else those
 * that were given it since it was last seen whole. Returns whether there is any. */
bool cuw_launch_log_blame(cuw_report *report, const cuw_block *block, uint64_t pinpointed);

/* Reports that device code has failed, once until the next reset. `call` may be null. */
void cuw_launch_log_report_fault(cuw_call *call, cuw_result result);
void cuw_launch_log_forget_fault(void);

#endif
