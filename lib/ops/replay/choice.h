/* Chooses the launches and the blocks that are replayed. It goes by counts and never by the clock,
 * so that a run's findings repeat. */
#ifndef CUW_OPS_REPLAY_CHOICE_H
#define CUW_OPS_REPLAY_CHOICE_H

#include "ops/launch.h"
#include "ptx/execute/execute.h"

/* One kernel, as it is launched from one call stack. */
typedef struct cuw_launch_site cuw_launch_site;

/* Counts the launch. Returns its site if a replay is due, and otherwise null. A replay that has to
 * be put off stays due. */
cuw_launch_site *cuw_choice_count(const cuw_launch *launch, const cuw_stack *stack);
/* Chooses the blocks for a replay that is due, and counts that replay as made. */
cuw_sample cuw_choice_take(cuw_launch_site *site, const cuw_launch_shape *shape);
/* Stops all replays of the site's kernel. */
void cuw_choice_give_up(cuw_launch_site *site);

/* These two let the summary count each kernel once. The first returns true the first time that the
 * kernel is replayed or given up, and the second the first time that it is put off before then. */
bool cuw_choice_first_outcome(cuw_launch_site *site);
bool cuw_choice_first_delay(cuw_launch_site *site);

#endif
