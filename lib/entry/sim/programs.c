#include "entry/sim/programs.h"
#include "base/heap.h"
#include "base/locks.h"
#include "device/sim/direct.h"
#include "device/sim/queues.h"
#include "entry/sim/sim.h"
#include "ops/launch.h"
#include <stdio.h>

cuw_program *sim_module_program(sim_module *module) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    if (!module->is_read)
        module->program =
            cuw_program_load(module->image, SIM_ARCHITECTURE, cuw_launch_watches(), module->error);
    module->is_read = true;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return module->program;
}

static bool fail(sim_module *module, const char *what, const cuw_ptx_symbol *variable) {
    snprintf(module->error, sizeof module->error, "%s the variable %.*s", what,
             CUW_SPAN(variable->name));
    return false;
}

static bool place_variables(sim_module *module, uint64_t *addresses) {
    const cuw_ptx_symbol *variable;
    for (size_t i = 0; (variable = cuw_program_variable(module->program, i)); i++) {
        addresses[i] =
            variable->is_managed && module->managed
                ? module->managed[i]
                : cuw_sim_place(variable->is_managed ? CUW_SPACE_MANAGED : CUW_SPACE_DEVICE,
                                cuw_sim_device, variable->bytes);
        if (!addresses[i])
            return fail(module, "there is no room for", variable);
    }
    return true;
}

static bool initialise_variables(sim_module *module, const uint64_t *addresses) {
    const cuw_ptx_symbol *variable;
    cuw_window window;
    for (size_t i = 0; (variable = cuw_program_variable(module->program, i)); i++)
        if (variable->initialiser.length && !(variable->is_managed && module->managed) &&
            !(cuw_sim_open(addresses[i], variable->bytes, &window) &&
              cuw_program_initialise(module->program, i, addresses,
                                     (void *)(addresses[i] + window.to_host))))
            return fail(module, "we cannot work out the initial value of", variable);
    return true;
}

static uint64_t *instantiate(sim_module *module) {
    size_t count = 0;
    while (cuw_program_variable(module->program, count))
        count++;
    uint64_t *addresses = cuw_heap_alloc((count + 1) * sizeof *addresses);
    if (addresses && place_variables(module, addresses) &&
        initialise_variables(module, addresses)) {
        module->managed = addresses;
        return addresses;
    }
    cuw_heap_free(addresses);
    return NULL;
}

const uint64_t *sim_module_variables(sim_module *module) {
    if (!sim_module_program(module))
        return NULL;
    __auto_type instance = &module->instances[cuw_sim_device];
    cuw_lock(CUW_LOCK_ENTRANCE);
    if (instance->context != cuw_device->context())
        instance->addresses = instantiate(module);
    instance->context = cuw_device->context();
    const uint64_t *addresses = instance->addresses;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return addresses;
}

uint64_t sim_module_variable(sim_module *module, const char *name) {
    const uint64_t *addresses = sim_module_variables(module);
    const cuw_ptx_symbol *variable;
    for (size_t i = 0; addresses && (variable = cuw_program_variable(module->program, i)); i++)
        if (cuw_span_is(variable->name, name))
            return addresses[i];
    return 0;
}
