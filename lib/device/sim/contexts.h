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
    /* It is 0 while the context is not active. A primary one gets a new number at each start. */
    _Atomic uint32_t number;
    _Atomic unsigned flags; /* those of cudaSetDeviceFlags */
    const cuw_stack *ended_at;
    /* The rest is the driver's, and under its lock. */
    unsigned retains;
    uint32_t settings_number; /* The settings are the defaults unless this equals `number`. */
    size_t limits[CUW_SIM_LIMITS];
    unsigned cache_configuration;
} cuw_sim_context;

CUW_SHARED extern _Thread_local cuw_sim_context *cuw_sim_current; /* or null */

/* The current context's device, or else the first. */
static inline int cuw_sim_device(void) {
    return cuw_sim_current ? cuw_sim_current->device : 0;
}

static inline int cuw_sim_device_of_number(uint32_t context) {
    return (int)((context - 1) % CUW_SIM_MOST_DEVICES);
}

CUW_SHARED cuw_sim_context *cuw_sim_primary(int device);
/* Makes the context active, unless it is. */
CUW_SHARED void cuw_sim_context_start(cuw_sim_context *context);
/* Ends its handles, but leaves its memory to the backend's reset. Returns whether the device is
 * left without an active context. */
bool cuw_sim_context_stop(cuw_sim_context *context);
/* The active context with that number, or null. */
CUW_SHARED cuw_sim_context *cuw_sim_context_numbered(uint32_t number);
bool cuw_sim_context_is_active(uint32_t number);

/* As the runtime does before a call, starts the primary context if the thread has no other. */
CUW_SHARED void cuw_sim_context_ensure(void);

typedef struct {
    _Atomic uint32_t peers; /* a bit for each device whose memory this one's kernels may use */
    _Atomic size_t heap_limit;
    _Atomic uintptr_t pool; /* the handle of the pool that it allocates from; 0 for the default */
} cuw_sim_settings;

CUW_SHARED extern cuw_sim_settings cuw_sim_devices[CUW_SIM_MOST_DEVICES];

#endif
