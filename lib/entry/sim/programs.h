/* The device code of the modules that a program has registered, for `--cpu`. */
#ifndef CUW_ENTRY_SIM_PROGRAMS_H
#define CUW_ENTRY_SIM_PROGRAMS_H

#include "device/sim/allocations.h"
#include "ptx/execute/program.h"

/* Under CUW_LOCK_ENTRANCE, but for the image. */
typedef struct sim_module {
    const void *image;
    bool is_read;
    cuw_program *program; /* or null */
    char error[CUW_PROGRAM_ERROR_BYTES];
    struct {
        uint32_t context;
        uint64_t *addresses; /* of the variables */
    } instances[CUW_SIM_MOST_DEVICES];
    uint64_t *managed; /* the addresses of those that all devices share */
} sim_module;

/* Reads the PTX at first. Null if that cannot be used, and then the module has the cause. */
cuw_program *sim_module_program(sim_module *module);
/* Places and initialises the variables on the current device, at first and after a reset. Null if
 * that fails, and then the module has the cause. They last until exit. */
const uint64_t *sim_module_variables(sim_module *module);
/* Likewise; or 0. */
uint64_t sim_module_variable(sim_module *module, const char *name);

#endif
