/* Finds the pointers among a launch's arguments, and the blocks that they point into. */
#ifndef CUW_OPS_LAUNCH_ARGUMENTS_H
#define CUW_OPS_LAUNCH_ARGUMENTS_H

#include "ops/launch/launch.h"

/* One pass over a launch's arguments. */
typedef struct {
    cuw_call *call;
    /* The registry's version before the launch. Arguments are examined after the launch, when
     * another thread may already have seen the kernel end and freed its blocks. */
    uint64_t version;
    bool warns, is_enqueued;
    /* The launch is ordered after all other work. Valid only if it is enqueued. */
    bool follows_all;
    bool has_pinned; /* An argument points into pinned memory. */
    bool has_more;   /* There are more pointers into blocks than the record can hold. */
    cuw_launch_record record;
} cuw_examination;

/* Fills in the record, except for its epoch, which the caller must have set if `is_enqueued`. With
 * `warns`, reports pointers into freed blocks. */
void cuw_arguments_examine(cuw_examination *exam, const cuw_launch *launch, bool warns,
                           bool is_enqueued);

#endif
