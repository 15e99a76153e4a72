#include "checkers/access/faults.h"
#include "base/heap.h"
#include "base/locks.h"
#include "core/rewritten.h"
#include "device/guard.h"
#include "report/summary.h"
#include "sync/clocks.h"
#include <stdatomic.h>

static bool has_ended(const cuw_checked_launch *launch) {
    if (!launch->kernel ||
        (launch->id < CUW_IN_GRAPH && cuw_launches_age(launch) > CUW_RECORDED_LAUNCHES / 2))
        return true;
    cuw_lock(CUW_LOCK_ORDER);
    bool done = launch->is_enqueued && cuw_clocks_done(launch->epoch, false);
    cuw_unlock(CUW_LOCK_ORDER);
    return done;
}

static cuw_checked_launch launch_of(const cuw_device_state *state, uint64_t key) {
    uint32_t id = (uint32_t)(key >> (64 - CUW_LAUNCH_ID_BITS));
    const cuw_checked_launch *found = cuw_launches_find(id);
    cuw_checked_launch launch =
        found ? *found : (cuw_checked_launch){id, .registry_version = UINT64_MAX};
    if (id >= CUW_IN_GRAPH && state->graphs.latest) {
        launch.registry_version = state->graphs.registry_version;
        launch.epoch = state->graphs.latest->last_graph;
        launch.is_enqueued = true;
    }
    return launch;
}

/* Whether the launch also used the pointer within the bounds that it was given. */
static bool is_witnessed(const cuw_device_state *state, const cuw_read_fault *read) {
    const cuw_checked_launch *launch = &read->launch;
    const uint64_t *from =
        &state->data->witnesses[launch->id >= CUW_IN_GRAPH][launch->id % CUW_WITNESSES];
    uint64_t witness;
    return read->site->pointer >= 0 && read->site->pointer < 32 &&
           !cuw_device->guard->copy_now(state->context, &witness, from, sizeof witness) &&
           witness >> 32 == launch->number && witness >> read->site->pointer & 1;
}

/* A shifted pointer belongs to the block in which all its accesses fall. Returns whether this one
 * falls in a second block. */
static bool strays(const cuw_device_state *state, cuw_read_fault *read,
                   const cuw_read_fault *earlier) {
    const cuw_device_fault *fault = &read->fault;
    if (read->home && read->home != fault->size && is_witnessed(state, read))
        return true;
    for (; earlier; earlier = earlier->next)
        if (earlier->fault.type == CUW_FAULT_SHIFTED && earlier->launch.id == read->launch.id &&
            earlier->fault.pointer == fault->pointer &&
            earlier->site->pointer == read->site->pointer && earlier->fault.size != fault->size) {
            read->home = earlier->fault.size;
            return true;
        }
    return false;
}

/* Unrolled and inlined code has many sites for one line. */
static bool merge(cuw_read_fault *into, const cuw_read_fault *read) {
    for (; into && read->fault.type < CUW_FAULT_SHIFTED; into = into->next)
        if (into->frames == read->frames && into->launch.id == read->launch.id &&
            into->fault.type == read->fault.type && into->site->effect == read->site->effect &&
            into->fault.pointer == read->fault.pointer) {
            into->count += read->count;
            return true;
        }
    return false;
}

/* Frees the slot, and adds its fault to the list. */
static void read_slot(cuw_device_state *state, size_t slot, const cuw_checked_launch *launch,
                      cuw_read_fault **list) {
    cuw_read_fault read = {.fault = state->log->faults[slot], .launch = *launch}, *kept;
    cuw_fault_counter *counter = &state->data->counters[slot], counted = {0};
    const cuw_ptx_module *module;
    state->log->faults[slot].key = 0;
    if (!cuw_device->guard->copy_now(state->context, &counted, counter, sizeof counted))
        cuw_device->guard->copy_now(state->context, counter, &(cuw_fault_counter){0},
                                    sizeof *counter);
    read.count = read.fault.type < CUW_FAULT_SHIFTED ? counted.count : 0;
    if ((read.site = cuw_rewritten_site(read.fault.site, &module)))
        read.frames = cuw_site_frames(read.site, module, launch->kernel);
    if (read.site && merge(*list, &read))
        return;
    if (!read.site || !(kept = cuw_heap_alloc(sizeof *kept))) {
        cuw_count(CUW_COUNT_LOST_FAULTS);
        return;
    }
    const cuw_table_entry *home = cuw_table_home(read.fault.pointer);
    read.home = home ? home->base : 0;
    if (read.fault.type == CUW_FAULT_SHIFTED && strays(state, &read, *list))
        read.fault.type = CUW_FAULT_OTHER_BLOCK;
    *kept = read;
    LL_PREPEND(*list, kept);
}

static void read_log(cuw_device_state *state, cuw_reading how, cuw_read_fault **list) {
    volatile cuw_fault_log *log = state->log;
    if (!log->has_news && !state->has_unread)
        return;
    log->has_news = state->has_unread = false;
    atomic_thread_fence(memory_order_seq_cst);
    for (size_t slot = 0; slot < CUW_FAULT_SLOTS; slot++) {
        uint64_t key = log->faults[slot].key;
        if (!key)
            continue;
        atomic_thread_fence(memory_order_acquire);
        cuw_checked_launch launch = launch_of(state, key);
        if (how != CUW_READ_ENDED || has_ended(&launch))
            read_slot(state, slot, &launch, list);
        else
            state->has_unread = true;
    }
    if (log->has_lost)
        cuw_count(CUW_COUNT_LOST_FAULTS);
    log->has_lost = false;
}

/* The first fault of a launch may be the cause of the others. */
static int in_program_order(const cuw_read_fault *a, const cuw_read_fault *b) {
    if (a->launch.id != b->launch.id)
        return a->launch.id < b->launch.id ? -1 : 1;
    return a->fault.site < b->fault.site ? -1 : a->fault.site > b->fault.site;
}

void cuw_faults_collect(cuw_reading how) {
    cuw_read_fault *list = NULL;
    cuw_lock(CUW_LOCK_ACCESS);
    for (cuw_device_state *state = cuw_device_states; state; state = state->next)
        read_log(state, how, &list);
    for (const cuw_read_fault *at = list; at; at = at->next)
        if (at->fault.type == CUW_FAULT_SHIFTED)
            cuw_table_learn(at->fault.pointer, at->fault.size);
    cuw_unlock(CUW_LOCK_ACCESS);
    LL_SORT(list, in_program_order);
    for (cuw_read_fault *next; list; list = next) {
        next = list->next;
        if (list->fault.type != CUW_FAULT_SHIFTED)
            cuw_fault_report(list, how == CUW_READ_AFTER_FAILURE);
        cuw_heap_free(list);
    }
}
