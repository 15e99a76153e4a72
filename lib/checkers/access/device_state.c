/* Allocates and updates the device memory that instrumented kernels use in each context. */
#include "checkers/access/device_state.h"
#include "base/heap.h"
#include "base/locks.h"
#include "device/guard.h"
#include "report/summary.h"
#include "sync/clocks.h"
#include <sys/mman.h>

cuw_device_state *cuw_device_states;

void cuw_stream_table_free_if_abandoned(cuw_stream_table *table) {
    if (table->has_outlived_context && !table->users)
        cuw_heap_free(table);
}

static void discard(cuw_device_state *state) {
    cuw_stream_table *table, *next;
    LL_FOREACH_SAFE (state->tables, table, next) {
        table->has_outlived_context = true;
        cuw_stream_table_free_if_abandoned(table);
    }
    munmap((void *)state->log, sizeof *state->log);
    cuw_heap_free(state);
}

cuw_device_state *cuw_device_state_current(void) {
    uint32_t context = cuw_device->context();
    cuw_device_state *state;
    LL_SEARCH_SCALAR(cuw_device_states, state, context, context);
    if (state || !context || !(state = cuw_heap_alloc(sizeof *state)))
        return state;
    state->context = context;
    state->data = cuw_device->guard->reserve(context, sizeof *state->data);
    void *log =
        mmap(NULL, sizeof *state->log, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    state->log = log;
    if (state->data && log != MAP_FAILED)
        state->log_address = cuw_device->guard->share(context, log, sizeof *state->log);
    if (!state->log_address) {
        discard(state);
        return NULL;
    }
    LL_PREPEND(cuw_device_states, state);
    return state;
}

void cuw_device_state_forget(uint32_t context) {
    for (cuw_device_state **link = &cuw_device_states, *state; (state = *link);)
        if (state->context != context) {
            link = &state->next;
        } else {
            *link = state->next;
            discard(state);
        }
}

static bool are_heaps_distrusted;

void cuw_device_state_lose_heap(cuw_device_state *state) {
    if (state->heap_map != CUW_HEAP_MAP_GIVEN_UP)
        cuw_count(CUW_COUNT_UNCHECKED_HEAPS);
    state->heap_map = CUW_HEAP_MAP_GIVEN_UP;
}

void cuw_device_state_record_heap(cuw_device_state *state) {
    if (state->heap_map != CUW_HEAP_MAP_UNMADE)
        return;
    void *map = are_heaps_distrusted
                    ? NULL
                    : cuw_device->guard->reserve(state->context, sizeof(cuw_heap_map));
    state->heap = map;
    if (map && cuw_device_state_upload(state, NULL, &state->data->heap_map, &map, sizeof map))
        state->heap_map = CUW_HEAP_MAP_IN_USE;
    else
        cuw_device_state_lose_heap(state);
}

bool cuw_device_state_heap_spans(const cuw_device_state *state, uintptr_t address) {
    uint64_t ends[2]; /* The first two members of cuw_heap_map. */
    return state->heap_map == CUW_HEAP_MAP_IN_USE &&
           !cuw_device->guard->copy_now(state->context, ends, state->heap, sizeof ends) &&
           address >= ~ends[0] && address < ends[1];
}

void cuw_device_state_distrust_heaps(void) {
    are_heaps_distrusted = true;
    for (cuw_device_state *state = cuw_device_states; state; state = state->next)
        if (state->heap_map == CUW_HEAP_MAP_IN_USE) {
            cuw_device_state_upload(state, NULL, &state->data->heap_map, &(uint64_t){0},
                                    sizeof(uint64_t));
            cuw_device_state_lose_heap(state);
        }
}

/* Prefers the stream's own table, then a table that no work needs any more, and then a new one. */
cuw_stream_table *cuw_device_state_table(cuw_device_state *state, cuw_stream handle) {
    uint64_t stream = cuw_device->guard->stream_id(handle);
    cuw_stream_table *found;
    LL_SEARCH_SCALAR(state->tables, found, stream, stream);
    if (found)
        return found;
    cuw_lock(CUW_LOCK_ORDER);
    for (found = state->tables; found && (found->users || !cuw_clocks_done(found->last_use, true));)
        found = found->next;
    cuw_unlock(CUW_LOCK_ORDER);
    if (!found && (found = cuw_heap_alloc(sizeof *found)))
        LL_PREPEND(state->tables, found);
    if (found)
        found->stream = stream;
    return found;
}

bool cuw_device_state_upload(const cuw_device_state *state, cuw_stream stream, void *to,
                             const void *from, size_t bytes) {
    return !(stream ? cuw_device->guard->upload(stream, to, from, bytes)
                    : cuw_device->guard->copy_now(state->context, to, from, bytes));
}

/* The memory of an outgrown table is not freed, since freeing would wait for the device. */
bool cuw_device_state_send(cuw_device_state *state, cuw_stream_table *own, cuw_stream stream,
                           const cuw_table *table) {
    if (own->version == table->version)
        return true;
    size_t bytes = sizeof own->header + (table->count + 1) * sizeof *table->entries;
    if (bytes > own->capacity) {
        size_t capacity = cuw_max(2 * bytes, 16 * CUW_KIB);
        void *larger = cuw_device->guard->reserve(state->context, capacity);
        if (!larger)
            return false;
        own->address = (uintptr_t)larger;
        own->capacity = capacity;
    }
    own->header = (cuw_table_header){own->address + sizeof own->header, table->count,
                                     (uintptr_t)state->data->counters, state->log_address};
    cuw_table_header *image = cuw_heap_alloc(bytes);
    if (image) {
        *image = own->header;
        memcpy(image + 1, table->entries, bytes - sizeof *image);
    }
    own->version =
        image && cuw_device_state_upload(state, stream, (void *)own->address, image, bytes)
            ? table->version
            : 0;
    cuw_heap_free(image);
    return own->version;
}
