/* Fills in the extra parameter of each instrumented launch, and keeps graphs' bounds up to date. */
#include "checkers/access/launches.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/reach.h"
#include "device/guard.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "sync/clocks.h"

#define UNLIMITED_BYTES ((uint64_t)1 << 62)

/* The set of graph kernel nodes whose parameters hold the bounds of the block at `base`. */
typedef struct {
    uintptr_t base;
    UT_hash_handle hh;
    uint8_t bits[CUW_RECORDED_LAUNCHES / 8];
} dependants;

/* Protected by CUW_LOCK_ACCESS. `records` and `newest` have two rings of launches, indexed by
 * whether the launch is a graph's node (true) or was made in a stream (false). */
static cuw_checked_launch records[2][CUW_RECORDED_LAUNCHES];
static uint32_t newest[2];
static dependants *by_block;
/* This is set for each graph node whose bounds are those of a block that has been freed. */
static uint8_t outdated[CUW_RECORDED_LAUNCHES];
static uint64_t outdated_version;

static cuw_checked_launch *record_of(uint32_t id) {
    return &records[id >= CUW_IN_GRAPH][id % CUW_RECORDED_LAUNCHES];
}

const cuw_checked_launch *cuw_launches_find(uint32_t id) {
    return record_of(id)->kernel && record_of(id)->id == id ? record_of(id) : NULL;
}

uint32_t cuw_launches_age(const cuw_checked_launch *launch) {
    return newest[launch->id >= CUW_IN_GRAPH] - launch->number;
}

/* Notes that graph node `id` holds the block's bounds. Returns false if memory has run out. */
static bool depend_on(uintptr_t base, uint32_t id) {
    dependants *found;
    HASH_FIND(hh, by_block, &base, sizeof base, found);
    if (!found && (found = cuw_heap_alloc(sizeof *found))) {
        found->base = base;
        HASH_ADD(hh, by_block, base, sizeof base, found);
    }
    if (!found || !found->hh.tbl) {
        cuw_heap_free(found);
        return false;
    }
    found->bits[id % CUW_RECORDED_LAUNCHES / 8] |= (uint8_t)(1 << id % 8);
    return true;
}

void cuw_launches_block_freed(const cuw_block *block) {
    dependants *found;
    cuw_lock(CUW_LOCK_ACCESS);
    HASH_FIND(hh, by_block, &block->base, sizeof block->base, found);
    if (found) {
        for (size_t i = 0; i < CUW_RECORDED_LAUNCHES; i++)
            outdated[i] |= found->bits[i / 8] >> i % 8 & 1;
        outdated_version++;
        HASH_DELETE(hh, by_block, found);
    }
    cuw_unlock(CUW_LOCK_ACCESS);
    cuw_heap_free(found);
}

/* Tells whether the pointer leads to CUDA memory that we did not see allocated. A graph's own
 * allocations have addresses before CUDA reports them as device memory. */
static bool is_foreign(uintptr_t pointer, bool in_graph) {
    cuw_attributes attributes;
    cuw_block freed;
    if (pointer >> 56 || cuw_device->query(pointer, &attributes))
        return false;
    return attributes.space != CUW_SPACE_PAGEABLE ||
           (in_graph && !cuw_reach(pointer, 1, false) && !cuw_blocks_containing(pointer, &freed));
}

static cuw_bounds bounds_of(const cuw_table *table, uintptr_t pointer, unsigned narrowest,
                            uint32_t id) {
    const cuw_table_entry *home = cuw_table_home(table, pointer);
    uintptr_t from, to;
    if (home && (id < CUW_IN_GRAPH || depend_on(home->base, id)))
        return (cuw_bounds){home->base, home->size < narrowest ? 0 : home->size - narrowest + 1};
    if (!home && cuw_table_gap(pointer, &from, &to) && is_foreign(pointer, id >= CUW_IN_GRAPH))
        return (cuw_bounds){from, cuw_min(to - from, UNLIMITED_BYTES)};
    return (cuw_bounds){0};
}

static void set_bounds(const cuw_device_state *state, const cuw_table *table,
                       const cuw_checked_kernel *kernel, const void *const *values, uint32_t id,
                       cuw_check_parameter *parameter) {
    for (int i = 0; i < kernel->pointer_count; i++) {
        const cuw_argument_word *word = &kernel->pointers[i];
        uintptr_t pointer;
        memcpy(&pointer, (const char *)values[word->parameter] + word->offset, sizeof pointer);
        cuw_bounds bounds = bounds_of(table, pointer, word->narrowest, id);
        /* The host does not know the blocks of the device's heap. Empty bounds make the kernel look
         * up each access. */
        if (kernel->heap_use && bounds.limit && !cuw_table_home(table, pointer) &&
            cuw_device_state_heap_spans(state, pointer))
            bounds = (cuw_bounds){0};
        parameter->bounds[i] = bounds;
        /* A pointer that is not clearly the start of its block may be a shifted pointer to another
         * block, so the kernel notes whether it is ever used in this one. `watched` has 32 bits. */
        if (i < 32 && bounds.limit &&
            (bounds.base != pointer ||
             !cuw_table_is_only_base(cuw_table_find(table, pointer), pointer)))
            parameter->watched |= 1U << i;
    }
}

static cuw_checked_launch *add_record(const cuw_kernel *kernel, const cuw_stack *stack,
                                      bool in_graph) {
    uint32_t number = ++newest[in_graph],
             id = number % CUW_IN_GRAPH | (in_graph ? CUW_IN_GRAPH : 0);
    *record_of(id) =
        (cuw_checked_launch){id,
                             number,
                             kernel,
                             stack,
                             cuw_blocks_version(),
                             .of_kernel = in_graph ? 0 : cuw_kernels_launches(kernel) + 1};
    if (in_graph && outdated[id % CUW_RECORDED_LAUNCHES]) {
        outdated[id % CUW_RECORDED_LAUNCHES] = false;
        outdated_version++;
    }
    return record_of(id);
}

/* Gives graphs an empty table to start with, because a graph may also be launched from the device,
 * where we do not see it. */
static bool open_for_graphs(cuw_device_state *state) {
    static const cuw_table_entry nothing[] = {{0}, {UINT64_MAX}};
    const cuw_guard_table *guard = cuw_device->guard;
    cuw_table_header header = {(uintptr_t)state->data->no_blocks, 1,
                               (uintptr_t)state->data->counters, state->log_address};
    state->graphs.any =
        state->graphs.any ||
        (!guard->copy_now(state->context, state->data->no_blocks, nothing, sizeof nothing) &&
         !guard->copy_now(state->context, &state->data->graph_table, &header, sizeof header));
    return state->graphs.any;
}

cuw_prepared_launch cuw_launches_prepare(cuw_call *call, const cuw_kernel *kernel,
                                         const void *const *values, cuw_stream stream,
                                         cuw_check_parameter *parameter) {
    const cuw_stack *stack = cuw_call_stack(call);
    cuw_prepared_launch prepared = {0};
    memset(parameter, 0, offsetof(cuw_check_parameter, bounds));
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_device_state *state = cuw_device_state_current();
    const cuw_table *table = state ? cuw_table_current() : NULL;
    prepared.table = table && stream ? cuw_device_state_table(state, stream) : NULL;
    if (prepared.table ? cuw_device_state_send(state, prepared.table, stream, table)
                       : table && !stream && open_for_graphs(state)) {
        const cuw_checked_launch *record = add_record(kernel, stack, !stream);
        prepared.id = record->id;
        parameter->launch_word = cuw_launch_word(
            stream ? prepared.table->address : (uintptr_t)&state->data->graph_table, record->id);
        parameter->outdated =
            stream ? 0 : (uintptr_t)&state->data->outdated[record->id % CUW_RECORDED_LAUNCHES];
        parameter->witness =
            (uintptr_t)&state->data->witnesses[!stream][record->id % CUW_WITNESSES];
        parameter->id = record->number;
        set_bounds(state, table, kernel->checked, values, record->id, parameter);
    } else {
        for (int i = 0; i < kernel->checked->pointer_count; i++)
            parameter->bounds[i] = (cuw_bounds){0, UNLIMITED_BYTES};
        cuw_count(CUW_COUNT_TABLELESS);
    }
    cuw_heap_use heap_use = kernel->checked->heap_use;
    if (heap_use == CUW_HEAP_HIDDEN || (heap_use && !parameter->launch_word))
        cuw_device_state_distrust_heaps();
    if (heap_use && state)
        cuw_device_state_record_heap(state);
    if (prepared.table)
        prepared.table->users++;
    cuw_unlock(CUW_LOCK_ACCESS);
    return prepared;
}

/* Tells whether a graph may still be running in any stream but that of `except`. */
static bool graphs_run(const cuw_device_state *state, const cuw_stream_table *except) {
    bool any = false;
    cuw_lock(CUW_LOCK_ORDER);
    for (const cuw_stream_table *at = state->tables; at; at = at->next)
        any |= at != except && (at->users || !cuw_clocks_done(at->last_graph, false));
    cuw_unlock(CUW_LOCK_ORDER);
    return any;
}

/* Brings the graphs' table up to date, and returns whether their checks can be on. All graphs share
 * one table, since a node's parameters are fixed. If two streams would need different versions, the
 * checks are off until no graph is running. */
static bool update_graphs(cuw_device_state *state, const cuw_stream_table *own, cuw_stream stream,
                          const cuw_table *table) {
    __auto_type graphs = &state->graphs;
    bool is_idle = !graphs_run(state, NULL),
         is_current = graphs->table.version == table->version &&
                      graphs->outdated_version == outdated_version;
    graphs->sent_in = is_idle ? 0 : graphs->sent_in;
    if (!is_idle && (graphs->is_off || (graphs->sent_in && graphs->sent_in != own->stream) ||
                     (!is_current && graphs_run(state, own))))
        return false;
    if (is_current)
        return true;
    stream = is_idle ? NULL : stream;
    graphs->sent_in = is_idle ? 0 : own->stream;
    bool sent =
        cuw_device_state_send(state, &graphs->table, stream, table) &&
        cuw_device_state_upload(state, stream, &state->data->graph_table, &graphs->table.header,
                                offsetof(cuw_table_header, is_off)) &&
        (graphs->outdated_version == outdated_version ||
         cuw_device_state_upload(state, stream, state->data->outdated, outdated, sizeof outdated));
    graphs->outdated_version = outdated_version;
    return sent;
}

cuw_prepared_launch cuw_launches_prepare_graph(cuw_stream stream) {
    cuw_lock(CUW_LOCK_ACCESS);
    cuw_device_state *state = newest[true] ? cuw_device_state_current() : NULL;
    const cuw_table *table = state && state->graphs.any ? cuw_table_current() : NULL;
    cuw_stream_table *own = table ? cuw_device_state_table(state, stream) : NULL;
    if (own) {
        uint64_t is_off = !update_graphs(state, own, stream, table);
        if (is_off != state->graphs.is_off)
            cuw_device_state_upload(state, NULL, &state->data->graph_table.is_off, &is_off,
                                    sizeof is_off);
        if (is_off)
            cuw_count(CUW_COUNT_TABLELESS);
        state->graphs.is_off = is_off;
        state->graphs.latest = own;
        state->graphs.registry_version = cuw_blocks_version();
        own->users++;
    }
    cuw_unlock(CUW_LOCK_ACCESS);
    return (cuw_prepared_launch){CUW_IN_GRAPH, own};
}

void cuw_launches_end(cuw_prepared_launch prepared, const cuw_epoch *epoch) {
    if (!prepared.table)
        return;
    cuw_lock(CUW_LOCK_ACCESS);
    prepared.table->users--;
    if (epoch)
        prepared.table->last_use = *epoch;
    if (epoch && prepared.id >= CUW_IN_GRAPH) {
        prepared.table->last_graph = *epoch;
    } else if (epoch) {
        record_of(prepared.id)->epoch = *epoch;
        record_of(prepared.id)->is_enqueued = true;
    }
    cuw_stream_table_free_if_abandoned(prepared.table);
    cuw_unlock(CUW_LOCK_ACCESS);
}
