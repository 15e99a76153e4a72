/* Reads the fault logs of instrumented kernels, merges repeated faults, and passes them on for
 * diagnosis in program order. */
#include "checkers/access/faults.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "base/text/names.h"
#include "core/kernels/rewritten.h"
#include "device/guard.h"
#include "report/summary.h"
#include "sync/clocks.h"
#include <stdatomic.h>
#include <stdio.h>

static cuw_read_fault *unreported; /* Protected by CUW_LOCK_ACCESS. */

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

/* Tells whether the launch also used the pointer within the bounds that it was given. */
static bool is_witnessed(const cuw_device_state *state, const cuw_read_fault *read) {
    const cuw_checked_launch *launch = &read->launch;
    const uint64_t *from =
        &state->data->witnesses[launch->id >= CUW_IN_GRAPH][launch->id % CUW_WITNESSES];
    uint64_t witness;
    return read->site->pointer >= 0 && read->site->pointer < 32 &&
           !cuw_device->guard->copy_now(state->context, &witness, from, sizeof witness) &&
           witness >> 32 == launch->number && witness >> read->site->pointer & 1;
}

/* A shifted pointer lies outside the block that it is used for. That is allowed as long as all its
 * accesses fall in one block. Returns whether this access falls in a second block. */
static bool strays(cuw_read_fault *read, const cuw_read_fault *earlier) {
    const cuw_device_fault *fault = &read->fault;
    if (read->home && read->home != fault->size && read->is_witnessed)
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

/* Adds the fault's count to an equal fault at the same source line, and returns whether there was
 * one. Unrolled and inlined code has many sites for one line. */
static bool merge(cuw_read_fault *into, const cuw_read_fault *read) {
    for (; into && read->fault.type < CUW_FAULT_SHIFTED; into = into->next)
        if (into->site && into->frames == read->frames && into->launch.id == read->launch.id &&
            into->fault.type == read->fault.type && into->site->effect == read->site->effect &&
            into->fault.pointer == read->fault.pointer) {
            into->count += read->count;
            return true;
        }
    return false;
}

void cuw_faults_add(cuw_read_fault *read, const cuw_table *table) {
    CUW_ASSERT_LOCKED(CUW_LOCK_ACCESS);
    if (read->site && merge(unreported, read))
        return;
    cuw_read_fault *kept = read->site || read->words ? cuw_heap_alloc(sizeof *kept) : NULL;
    if (!kept) {
        cuw_count(CUW_COUNT_LOST_FAULTS);
        return;
    }
    const cuw_table_entry *home = table ? cuw_table_home(table, read->fault.pointer) : NULL;
    read->home = home ? home->base : 0;
    if (read->site && read->fault.type == CUW_FAULT_SHIFTED && strays(read, unreported))
        read->fault.type = CUW_FAULT_OTHER_BLOCK;
    *kept = *read;
    LL_PREPEND(unreported, kept);
}

/* Decodes the cuw_given_variable that the kernel put into the upper half of the fault's size. */
static void read_given_variable(cuw_read_fault *read, const cuw_ptx_module *module) {
    cuw_device_fault *fault = &read->fault;
    cuw_given_variable given = (cuw_given_variable)(fault->size >> 32);
    fault->size = (uint32_t)fault->size;
    read->is_on_heap = given >= CUW_FREED_HEAP_BLOCK;
    if (given == CUW_FREED_HEAP_BLOCK && fault->type == CUW_FAULT_OUTSIDE_VARIABLE)
        fault->type = CUW_FAULT_NO_LIVE_BLOCK;
    if (given == CUW_WRONG_FREE) {
        char words[100];
        snprintf(words, sizeof words, CUW_WRONG_FREE_FORMAT, fault->address);
        read->words = cuw_names_intern(words, sizeof words);
        read->stop = CUW_CAUSE_DEVICE_BAD_FREE;
        read->site = NULL;
    }
    if (given && given <= module->symbol_count)
        read->variable = module->symbols[given - 1];
}

/* Once a NaN has spread, every launch stores it again. So such a site keeps its counter, which
 * stops kernels from recording it again. At most a quarter of the counters are kept in this way,
 * because bad accesses need the rest. */
static bool keeps_counter(cuw_device_state *state, const cuw_device_fault *fault) {
    bool keeps = fault->site & CUW_SITE_VALUE && state->value_slots < CUW_FAULT_SLOTS / 4;
    state->value_slots += keeps;
    return keeps;
}

/* Reads the fault in one slot of the log, and frees the slot. */
static void read_slot(cuw_device_state *state, size_t slot, const cuw_checked_launch *launch) {
    cuw_read_fault read = {.fault = state->log->faults[slot], .launch = *launch};
    cuw_fault_counter *counter = &state->data->counters[slot], counted = {0};
    const cuw_ptx_module *module = NULL;
    state->log->faults[slot].key = state->log->faults[slot].has_ended_kernel = 0;
    if (read.fault.has_ended_kernel)
        cuw_process.has_trapped = true;
    if (!keeps_counter(state, &read.fault) &&
        !cuw_device->guard->copy_now(state->context, &counted, counter, sizeof counted))
        cuw_device->guard->copy_now(state->context, counter, &(cuw_fault_counter){0},
                                    sizeof *counter);
    read.count = read.fault.type < CUW_FAULT_SHIFTED ? counted.count : 0;
    if ((read.site = cuw_rewritten_site(read.fault.site, &module))) {
        read.variable = read.site->variable;
        read.frames = cuw_device_frames(
            &(cuw_code_place){module, read.site->function, read.site->location}, 1, launch->kernel);
        if (read.fault.site & CUW_SITE_VARIABLE)
            read_given_variable(&read, module);
    }
    read.is_witnessed =
        read.site && read.fault.type == CUW_FAULT_SHIFTED && is_witnessed(state, &read);
    cuw_faults_add(&read, cuw_table_latest());
}

static void read_log(cuw_device_state *state, cuw_reading how) {
    volatile cuw_fault_log *log = state->log;
    if (log->has_lost_heap)
        cuw_device_state_lose_heap(state);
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
            read_slot(state, slot, &launch);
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
    cuw_lock(CUW_LOCK_ACCESS);
    for (cuw_device_state *state = cuw_device_states; state; state = state->next)
        read_log(state, how);
    cuw_read_fault *list = unreported;
    unreported = NULL;
    for (const cuw_read_fault *at = list; at; at = at->next)
        if (at->fault.type == CUW_FAULT_SHIFTED)
            cuw_table_learn(at->fault.pointer, at->fault.size);
    cuw_unlock(CUW_LOCK_ACCESS);
    LL_SORT(list, in_program_order);
    for (cuw_read_fault *next; list; list = next) {
        next = list->next;
        list->has_failed |= how == CUW_READ_AFTER_FAILURE && !cuw_mode()->sees_every_access;
        if (list->fault.type != CUW_FAULT_SHIFTED)
            cuw_fault_report(list);
        cuw_heap_free(list);
    }
}
