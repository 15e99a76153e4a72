/* Chooses the launches and the blocks that are replayed, and counts them for the summary. It goes
 * by counts and never by the clock, so that a run's findings repeat. */
#ifndef CUW_OPS_REPLAY_CHOICE_H
#define CUW_OPS_REPLAY_CHOICE_H

#include "ops/launch/launch.h"
#include "ptx/execute/execute.h"

/* One kernel, as it is launched from one call stack with one shape of block. */
typedef struct cuw_launch_site cuw_launch_site;

typedef struct {
    cuw_launch_site *site; /* It is null unless a replay is due. */
    bool has_timed_out;    /* A long wait has timed out at that site before. */
    bool awaits_others;    /* See cuw_choice_note_awaiting. */
} cuw_choice;

/* Counts the launch, and tells whether to replay it. */
cuw_choice cuw_choice_count(const cuw_launch *launch, const cuw_stack *stack);
/* Chooses the blocks for a replay that is due. */
cuw_sample cuw_choice_blocks(cuw_launch_site *site, const cuw_launch_shape *shape);

/* A replay stays due until this says that it was made, and that the real launch has followed. */
void cuw_choice_note_replayed(cuw_launch_site *site);
typedef enum { CUW_CANNOT_REPLAY, CUW_WAIT_TIMED_OUT, CUW_LAUNCH_REFUSED } cuw_put_off_cause;
/* The site is tried again at growing intervals. Until that succeeds the summary counts it, unless
 * its kernel has not run. */
void cuw_choice_put_off(cuw_launch_site *site, cuw_put_off_cause cause);
/* Stops all replays of the site's kernel. Returns true the first time. */
bool cuw_choice_give_up(cuw_launch_site *site);
/* Remembers that the site's kernel waits for a flag that other work sets. */
void cuw_choice_note_awaiting(cuw_launch_site *site);

#endif
