/* The table of kernel modes, and the choice among them. */
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"

#define ON_GPU .runs_kernels = true, .is_on_gpu = true
#define INSTRUMENTED .instruments = true, .checks_every_bound = true

static const cuw_kernel_mode modes[CUW_KERNEL_MODES] = {
    {CUW_KERNELS_SKIPPED, .summary_note = "kernels did not run (--cpu runs them)"},
    {CUW_KERNELS_NATIVE, ON_GPU},
    {CUW_KERNELS_REPLAYED, ON_GPU, .replays = true},
    {CUW_KERNELS_INSTRUMENTED, ON_GPU, INSTRUMENTED},
    {CUW_KERNELS_INSTRUMENTED_AND_REPLAYED, ON_GPU, .replays = true, INSTRUMENTED},
    {CUW_KERNELS_ON_CPU, .runs_kernels = true, .sees_every_access = true,
     .checks_every_bound = true, .summary_note = "kernels ran on the CPU"}};

/* A replay needs the kernel's PTX, which only the hooks can see. */
const cuw_kernel_mode *cuw_mode(void) {
    bool replays = cuw_options.replay && cuw_process.has_hooks;
    if (cuw_options.cpu)
        return &modes[CUW_KERNELS_ON_CPU];
    if (!cuw_process.has_gpu)
        return &modes[CUW_KERNELS_SKIPPED];
    if (cuw_options.exact)
        return &modes[replays ? CUW_KERNELS_INSTRUMENTED_AND_REPLAYED : CUW_KERNELS_INSTRUMENTED];
    return &modes[replays ? CUW_KERNELS_REPLAYED : CUW_KERNELS_NATIVE];
}
