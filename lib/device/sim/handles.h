/* The table of the simulator's handles. A handle is a number that is never reused, so a destroyed
 * handle is always recognised. The creator of an object chooses the tag.
 *
 *   | serial number | tag: 8 bits | type: 8 bits |
 */
#ifndef CUW_DEVICE_SIM_HANDLES_H
#define CUW_DEVICE_SIM_HANDLES_H

#include "base/heap.h"
#include "report/finding.h"
#include "stack/depot.h"

typedef enum {
    CUW_SIM_STREAM = 8, /* Lower numbers are the handles of the default streams. */
    CUW_SIM_EVENT,
    CUW_SIM_CONTEXT,
    CUW_SIM_LIBRARY,
    CUW_SIM_MODULE,
    CUW_SIM_KERNEL,
    CUW_SIM_FUNCTION,
    CUW_SIM_LINKER,
    CUW_SIM_ARRAY,
    CUW_SIM_TEXTURE,
    CUW_SIM_SURFACE,
    CUW_SIM_POOL,
    CUW_SIM_MEMORY,
    CUW_SIM_GRAPH,
    CUW_SIM_NODE,
    CUW_SIM_EXECUTABLE,
    CUW_SIM_TYPES_END
} cuw_sim_type;

/* Each object that has a handle begins with this. */
typedef struct {
    uintptr_t handle;                /* 0 while the object is not in the table. */
    struct cuw_sim_context *context; /* The handle dies with this context. May be null. */
    uint32_t context_number;
    const cuw_stack *made_at;
    UT_hash_handle hh;
} cuw_sim_object;

/* Gives the object a handle. Returns false if memory has run out. */
CUW_SHARED bool cuw_sim_handles_add(cuw_sim_object *object, cuw_sim_type type, unsigned tag,
                                    struct cuw_sim_context *context);
/* Does nothing for an object without a handle. */
CUW_SHARED void cuw_sim_handles_remove(cuw_sim_object *object);

/* Return the object, or null unless the handle is live and of that type. The `_locked` form needs
 * CUW_LOCK_SIMULATOR. */
CUW_SHARED void *cuw_sim_handles_find(cuw_sim_type type, uintptr_t handle);
void *cuw_sim_handles_find_locked(cuw_sim_type type, uintptr_t handle);

static inline unsigned cuw_sim_handle_tag(uintptr_t handle) {
    return handle >> 8 & UINT8_MAX;
}

/* Whether the handle is of that type and has been destroyed, directly or with its context. If so,
 * sets *ending to where it was created and destroyed, as far as that is still known. */
CUW_SHARED bool cuw_sim_handles_ended(cuw_sim_type type, uintptr_t handle,
                                      cuw_handle_facts *ending);

#endif
