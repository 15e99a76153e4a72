/* Keeps the hash table of handles, and remembers where the most recently destroyed objects were
 * created and destroyed. */
#include "device/sim/handles.h"
#include "base/locks.h"
#include "device/sim/contexts.h"

enum { TAG_SHIFT = 8, SERIAL_SHIFT = 16 };

/* All of these are under CUW_LOCK_SIMULATOR. */
static cuw_sim_object *objects;
static uintptr_t last_serial;
static struct ended_handle {
    uintptr_t handle;
    cuw_handle_facts ending;
} latest_ended[4096];
static size_t ended_count;

bool cuw_sim_handles_add(cuw_sim_object *object, cuw_sim_type type, unsigned tag,
                         cuw_sim_context *context) {
    CUW_ASSERT(type >= CUW_SIM_STREAM && type < CUW_SIM_TYPES_END);
    CUW_ASSERT(!object->handle && tag <= UINT8_MAX);
    *object = (cuw_sim_object){.context = context,
                               .context_number = context ? context->number : 0,
                               .made_at = cuw_depot_capture(NULL, 0)};
    cuw_lock(CUW_LOCK_SIMULATOR);
    object->handle = ++last_serial << SERIAL_SHIFT | tag << TAG_SHIFT | type;
    HASH_ADD(hh, objects, handle, sizeof object->handle, object);
    if (!object->hh.tbl)
        object->handle = 0;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return object->handle;
}

void cuw_sim_handles_remove(cuw_sim_object *object) {
    if (!object->handle)
        return;
    cuw_handle_facts ending = {object->made_at, cuw_depot_capture(NULL, 0)};
    cuw_lock(CUW_LOCK_SIMULATOR);
    HASH_DELETE(hh, objects, object);
    latest_ended[ended_count++ % CUW_COUNT(latest_ended)] =
        (struct ended_handle){object->handle, ending};
    object->handle = 0;
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

static cuw_sim_object *find_in_table(cuw_sim_type type, uintptr_t handle) {
    cuw_sim_object *found = NULL;
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    if ((handle & UINT8_MAX) == type)
        HASH_FIND(hh, objects, &handle, sizeof handle, found);
    return found;
}

/* When a context ends, its objects stay in the table, but look-ups treat them as destroyed. */
static bool has_outlived_context(const cuw_sim_object *object) {
    return object->context && object->context->number != object->context_number;
}

void *cuw_sim_handles_find_locked(cuw_sim_type type, uintptr_t handle) {
    cuw_sim_object *found = find_in_table(type, handle);
    return found && !has_outlived_context(found) ? found : NULL;
}

void *cuw_sim_handles_find(cuw_sim_type type, uintptr_t handle) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    void *found = cuw_sim_handles_find_locked(type, handle);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return found;
}

static cuw_handle_facts recall_ending(uintptr_t handle) {
    for (size_t i = 0; i < cuw_min(ended_count, CUW_COUNT(latest_ended)); i++)
        if (latest_ended[i].handle == handle)
            return latest_ended[i].ending;
    return (cuw_handle_facts){0};
}

bool cuw_sim_handles_ended(cuw_sim_type type, uintptr_t handle, cuw_handle_facts *ending) {
    if ((handle & UINT8_MAX) != type)
        return false;
    cuw_lock(CUW_LOCK_SIMULATOR);
    const cuw_sim_object *found = find_in_table(type, handle);
    bool has_ended =
        found ? has_outlived_context(found) : (handle >> SERIAL_SHIFT) - 1 < last_serial;
    if (has_ended)
        *ending = found ? (cuw_handle_facts){found->made_at, found->context->ended_at, true}
                        : recall_ending(handle);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return has_ended;
}
