/* The simulator's contexts, and the settings of its devices. */
#ifndef CUW_DEVICE_SIM_CONTEXTS_H
#define CUW_DEVICE_SIM_CONTEXTS_H

#include "device/sim/handles.h"
#include "device/sim/visible.h"

enum { CUW_SIM_LIMITS = 7 };

/* A context is never freed, since any thread may still have it as its current one. */
typedef struct cuw_sim_context {
    cuw_sim_object object;
    struct cuw_sim_context *next_active;
    int device;
    bool is_primary;
    /* The number is 0 while the context is not active. A primary context gets a new number each
     * time it starts. */
    _Atomic uint32_t number;
    _Atomic unsigned flags; /* The flags of cudaSetDeviceFlags. */
    const cuw_stack *ended_at;
    /* The remaining members belong to the simulated driver, and are under CUW_LOCK_DRIVER. */
    unsigned retains;
    uint32_t settings_number; /* The settings are the defaults unless this equals `number`. */
    size_t limits[CUW_SIM_LIMITS];
    unsigned cache_configuration;
} cuw_sim_context;

/* The thread's current context, or null. */
CUW_SHARED extern _Thread_local cuw_sim_context *cuw_sim_current;

/* Returns the current context's device, or 0 if there is no current context. */
static inline int cuw_sim_device(void) {
    return cuw_sim_current ? cuw_sim_current->device : 0;
}

static inline int cuw_sim_device_of_number(uint32_t context) {
    return (int)((context - 1) % CUW_SIM_MOST_DEVICES);
}

CUW_SHARED cuw_sim_context *cuw_sim_primary(int device);
/* Makes the context active. Does nothing if it is active already. */
CUW_SHARED void cuw_sim_context_start(cuw_sim_context *context);
/* Deactivates the context and so invalidates its handles. The backend's reset frees its memory.
 * Returns whether the device has no active context left. */
bool cuw_sim_context_stop(cuw_sim_context *context);
/* Returns the active context with that number, or null. */
CUW_SHARED cuw_sim_context *cuw_sim_context_numbered(uint32_t number);
bool cuw_sim_context_is_active(uint32_t number);

/* Does what the runtime does before a call: selects device 0's primary context if the thread has no
 * context, and starts the current context if it is a primary one. */
CUW_SHARED void cuw_sim_context_ensure(void);

typedef struct {
    _Atomic uint32_t peers; /* A bit for each device whose memory this device may access. */
    _Atomic size_t heap_limit;
    _Atomic uintptr_t pool; /* The handle of the current memory pool, or 0 for the default. */
} cuw_sim_settings;

CUW_SHARED extern cuw_sim_settings cuw_sim_devices[CUW_SIM_MOST_DEVICES];

#endif
