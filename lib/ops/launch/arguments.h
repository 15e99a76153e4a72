/* The pointers among a launch's arguments, and the blocks that they lie in. */
#ifndef CUW_OPS_LAUNCH_ARGUMENTS_H
#define CUW_OPS_LAUNCH_ARGUMENTS_H

#include "ops/launch/launch.h"

/* One pass over a launch's arguments. */
typedef struct {
    cuw_call *call;
    /* The registry's, before the launch: by now another thread may have seen the kernel end, and
     * freed its blocks. */
    uint64_t version;
    bool warns, is_enqueued;
    bool follows_all;          /* other work, if it is enqueued */
    bool has_pinned, has_more; /* pointers to blocks than the record holds */
    cuw_launch_record record;
} cuw_examination;

/* Fills the record in but for its epoch, which is set if the launch `is_enqueued`. */
void cuw_arguments_examine(cuw_examination *exam, const cuw_launch *launch, bool warns,
                           bool is_enqueued);

#endif
