/* Defines the variables through which the simulated driver and the checkers communicate. */
#include "device/sim/listener.h"

const cuw_sim_listener *cuw_sim_active_listener;
_Thread_local const cuw_sim_launch_checks *cuw_sim_checks;
_Thread_local const cuw_stack *cuw_sim_node_made_at;
_Thread_local bool cuw_sim_in_host_function;
cuw_result (*_Atomic cuw_sim_try_free)(void);
