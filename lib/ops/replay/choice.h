/* Chooses which launches and which thread blocks are replayed, and counts them for the summary.
 *
 * Launches are grouped into sites by their kernel, call stack and block shape. A replay is due at
 * each site's first launch, and after that only at exponentially growing launch counts of the
 * kernel, so replays cost little in a long run. A replay that is not possible is tried again at
 * doubling intervals. The first replay of a site takes the grid's first, middle and last blocks,
 * and the neighbours of the first and last. Later replays take blocks spread over the grid. The
 * choice depends only on counts and never on time, so that a run's findings are repeatable. */
#ifndef CUW_OPS_REPLAY_CHOICE_H
#define CUW_OPS_REPLAY_CHOICE_H

#include "ops/launch/launch.h"
#include "ptx/execute/execute.h"

/* One kernel, as it is launched from one call stack with one shape of block. */
typedef struct cuw_launch_site cuw_launch_site;

typedef struct {
    cuw_launch_site *site; /* Null unless a replay is due. */
    bool has_timed_out;    /* A long wait has timed out at that site before. */
    bool awaits_others;    /* See cuw_choice_note_awaiting. */
} cuw_choice;

/* Counts the launch, and decides whether to replay it. */
cuw_choice cuw_choice_count(const cuw_launch *launch, const cuw_stack *stack);
/* Chooses the blocks for a replay that is due. */
cuw_sample cuw_choice_blocks(cuw_launch_site *site, const cuw_launch_shape *shape);

/* Records that a replay was made and the real launch was accepted. Until then the replay stays
 * due. */
void cuw_choice_note_replayed(cuw_launch_site *site);
typedef enum { CUW_CANNOT_REPLAY, CUW_WAIT_TIMED_OUT, CUW_LAUNCH_REFUSED } cuw_put_off_cause;
/* Postpones the site's replay, by an interval that doubles each time. Until a replay succeeds, the
 * summary counts the site as unchecked, unless the cause is that the launch was refused. */
void cuw_choice_put_off(cuw_launch_site *site, cuw_put_off_cause cause);
/* Stops all replays of the site's kernel. Returns true the first time. */
bool cuw_choice_give_up(cuw_launch_site *site);
/* Remembers that the site's kernel waits for a flag that other work sets. */
void cuw_choice_note_awaiting(cuw_launch_site *site);

#endif
