/* Settings that only tune a GPU. They have no effect here, but read back as they were set. */
#ifndef CUW_ENTRY_SIM_HINTS_H
#define CUW_ENTRY_SIM_HINTS_H

#include "entry/sim/sim.h"

/* The launch attributes of a stream. One that was never set is zero. */
cudaError_t sim_hints_set(cuw_stream stream, cudaLaunchAttributeID id,
                          const cudaLaunchAttributeValue *value);
cudaError_t sim_hints_get(cuw_stream stream, cudaLaunchAttributeID id,
                          cudaLaunchAttributeValue *value);
cudaError_t sim_hints_copy(cuw_stream to, cuw_stream from);
void sim_hints_forget(cuw_stream stream);

#endif
