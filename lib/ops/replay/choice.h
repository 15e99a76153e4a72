/* Chooses the launches and the blocks that are replayed. It goes by counts and never by the clock,
 * so that a run's findings repeat. */
#ifndef CUW_OPS_REPLAY_CHOICE_H
#define CUW_OPS_REPLAY_CHOICE_H

#include "ops/launch.h"
#include "ptx/execute/execute.h"

/* One kernel, as it is launched from one call stack. */
typedef struct cuw_launch_site cuw_launch_site;

/* Counts the launch. Returns its site if a replay is due, and otherwise null. One stays due until
 * one of the next two functions has been called. */
cuw_launch_site *cuw_choice_count(const cuw_launch *launch, const cuw_stack *stack);
cuw_sample cuw_choice_take(cuw_launch_site *site, const cuw_launch_shape *shape);
/* The site's kernel cannot be replayed. */
void cuw_choice_give_up(cuw_launch_site *site);

/* These return true only the first time that they are asked of any site of a kernel. */
bool cuw_choice_first_outcome(cuw_launch_site *site);
bool cuw_choice_first_delay(cuw_launch_site *site);

#endif
