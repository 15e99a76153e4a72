/* Sets up and runs one replay. ops/replay/replay.h describes the algorithm. */
#include "ops/replay/replay.h"
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "base/text/names.h"
#include "base/threads/large_stack.h"
#include "device/jobs.h"
#include "ops/launch/observers.h"
#include "ops/replay/view.h"
#include "ptx/execute/watchers.h"
#include "report/summary.h"
#include "sync/streams.h"
#include <stdio.h>

const cuw_replay_driver *cuw_replay_driver_queries;

typedef struct {
    cuw_call *call;
    const cuw_launch *launch;
    cuw_choice choice;
    cuw_loaded_code *code;
    const cuw_program_kernel *kernel;
    cuw_device_view view;
    cuw_replay_outcome outcome;
} replay;

/* Waits for the work that precedes the launch, and returns whether it has ended. That work may
 * itself be waiting for the host, so the wait has a time limit. The limit is short if we know of
 * such work, or if a wait has timed out before. If another stream may be waiting for the host, our
 * own copies could get stuck behind that stream, so there is no wait and no replay. */
static bool await_earlier_work(const replay *own, cuw_put_off_cause *cause) {
    const uint64_t long_wait = 2000000000, short_wait = 5000000;
    static _Atomic bool has_timed_out;
    cuw_stream stream = own->launch->stream;
    bool may_hang = cuw_clocks_may_hang();
    if (cuw_device->stream_capturing(stream) ||
        (may_hang && !cuw_streams_surely_follows_all(stream)))
        return false;
    bool is_short = may_hang || has_timed_out || own->choice.has_timed_out;
    cuw_result result =
        cuw_replay_driver_queries->await_turn(stream, is_short ? short_wait : long_wait);
    if (!may_hang)
        has_timed_out = result == CUW_RESULT_NOT_READY;
    if (!is_short && result == CUW_RESULT_NOT_READY)
        *cause = CUW_WAIT_TIMED_OUT;
    return !result;
}

/* Returns whether the driver will refuse this grid or block shape. Such a launch must not be
 * replayed. */
static bool has_wrong_shape(const cuw_launch_shape *shape, const cuw_program_kernel *kernel) {
    enum { MOST_THREADS = 1024, MOST_THREADS_IN_Z = 64, MOST_SHARED_BYTES = 256 << 10 };
    const unsigned *block = shape->block, *grid = shape->grid;
    size_t threads = cuw_bytes(cuw_bytes(block[0], block[1]), block[2]);
    return !threads || threads > (kernel->most_threads ? kernel->most_threads : MOST_THREADS) ||
           block[2] > MOST_THREADS_IN_Z || !grid[0] || !grid[1] || !grid[2] ||
           grid[0] > INT32_MAX || grid[1] > UINT16_MAX || grid[2] > UINT16_MAX ||
           shape->dynamic_bytes > MOST_SHARED_BYTES ||
           (*kernel->required_block &&
            memcmp(block, kernel->required_block, sizeof shape->block) != 0);
}

/* Copies the arguments into one buffer. Returns null if some are missing, or memory has run out. */
static void *pack_arguments(const cuw_launch *launch, const cuw_program_kernel *kernel) {
    bool are_whole = launch->values || !kernel->parameter_count ||
                     (launch->buffer && launch->buffer_bytes >= kernel->parameter_bytes);
    char *packed = are_whole ? cuw_heap_alloc(kernel->parameter_bytes + sizeof(uint64_t)) : NULL;
    for (size_t i = 0; packed && i < kernel->parameter_count; i++) {
        struct cuw_parameter_place place = kernel->parameters[i];
        memcpy(packed + place.offset,
               launch->values ? launch->values[i] : (const char *)launch->buffer + place.offset,
               place.bytes);
    }
    return packed;
}

/* Returns a variable's address, or 0 if it cannot be found. The driver may not know a literal, so a
 * literal is placed in the view instead. */
static uintptr_t place_variable(replay *own, size_t index, const uint64_t *addresses) {
    const cuw_ptx_symbol *variable = cuw_program_variable(own->code->read->program, index);
    char name[CUW_LONGEST_SYMBOL];
    void *host;
    if (cuw_ptx_is_literal(variable)) {
        uintptr_t address = cuw_view_add(&own->view, variable->bytes, &host);
        return address && cuw_program_initialise(own->code->read->program, index, addresses, host)
                   ? address
                   : 0;
    }
    snprintf(name, sizeof name, "%.*s", CUW_SPAN(variable->name));
    return cuw_replay_driver_queries->find_variable(own->code, name);
}

/* Returns the addresses of the program's variables, or null if the kernel uses a variable that
 * cannot be found or memory has run out. */
static uint64_t *place_variables(replay *own) {
    size_t count = 0;
    while (cuw_program_variable(own->code->read->program, count))
        count++;
    uint64_t *addresses = cuw_heap_alloc((count + 1) * sizeof *addresses);
    for (size_t i = 0; addresses && i < count; i++)
        if (own->kernel->uses_variable[i] && !(addresses[i] = place_variable(own, i, addresses))) {
            cuw_heap_free(addresses);
            return NULL;
        }
    return addresses;
}

static void discard_output(const char *text, size_t bytes) {
    (void)text, (void)bytes;
}

static bool find_no_texture(uint64_t handle, bool is_surface, cuw_texture *texture) {
    (void)handle, (void)is_surface, (void)texture;
    return false;
}

static _Thread_local bool has_spun;

static void note_spin(void) {
    has_spun = true;
}

static cuw_stop run_with_checks(replay *own, cuw_execution *execution) {
    uint64_t instructions = 0;
    if (!cuw_observers_attach(execution, own->call, own->launch->kernel, &own->view.view,
                              &own->outcome.footprint))
        return CUW_STOP_NO_MEMORY;
    has_spun = false;
    cuw_stop stop = cuw_execute(execution, &instructions);
    cuw_end_observers(execution, instructions);
    return stop;
}

/* Returns whether the kernel waits for other work, as a grid of one block must if it cannot get
 * past a flag. Its fence then orders its stream after that work, which the stream's vector clock
 * does not show. */
static bool awaits_others(const replay *own) {
    const unsigned *grid = own->launch->shape.grid;
    return own->kernel->has_fence && (has_spun || own->view.has_refused_a_flag) && grid[0] == 1 &&
           grid[1] == 1 && grid[2] == 1;
}

/* Returns false if the kernel could not be started. */
static bool run_sample(replay *own) {
    static const cuw_services services = {discard_output, .find_texture = find_no_texture,
                                          .spins = note_spin};
    const cuw_launch_shape *shape = &own->launch->shape;
    cuw_sample sample = cuw_choice_blocks(own->choice.site, shape);
    void *unused;
    own->view =
        cuw_view_open(cuw_streams_follows_all(own->launch->stream), cuw_observers_watches());
    cuw_execution execution = {own->kernel,
                               .dynamic_bytes = shape->dynamic_bytes,
                               pack_arguments(own->launch, own->kernel),
                               place_variables(own),
                               .fill = cuw_options.fill ? CUW_WORD_UNWRITTEN : 0,
                               .services = &services,
                               .sample = &sample};
    if (shape->is_cooperative)
        execution.grid_workspace = cuw_view_add(&own->view, sizeof(uint64_t), &unused);
    memcpy(execution.grid, shape->grid, sizeof shape->grid);
    memcpy(execution.block, shape->block, sizeof shape->block);
    memcpy(execution.cluster, *shape->cluster ? shape->cluster : own->kernel->required_cluster,
           sizeof shape->cluster);
    bool can_start = execution.parameters && execution.variables;
    if (can_start && run_with_checks(own, &execution)) {
        cuw_count(CUW_COUNT_CUT_REPLAYS);
        own->outcome.awaits_others |= awaits_others(own);
    }
    cuw_view_close(&own->view);
    cuw_heap_free(execution.parameters);
    cuw_heap_free((void *)execution.variables);
    return can_start;
}

/* Finds the kernel's PTX. A kernel without any is counted as unchecked, except under --exact, which
 * has its own counter for that. */
static bool find_kernel(replay *own) {
    const cuw_kernel *kernel = own->launch->kernel;
    own->code = cuw_replay_driver_queries->code_of(own->launch->handle, kernel->symbol);
    const cuw_read_code *read =
        own->code ? cuw_code_read(own->code, cuw_replay_driver_queries->architecture()) : NULL;
    own->kernel =
        read && read->program ? cuw_program_find_kernel(read->program, kernel->symbol) : NULL;
    if (!own->kernel && cuw_choice_give_up(own->choice.site) && !cuw_mode()->instruments)
        cuw_count(own->code ? CUW_COUNT_UNREPLAYED_KERNELS : CUW_COUNT_UNREPLAYED_LIBRARY_KERNELS);
    return own->kernel;
}

/* The race checker compares a footprint with the work of other streams. A kernel with a memory
 * fence may synchronise with that work in a block that was not replayed, so its footprint is
 * dropped to avoid false races. */
static void hand_over_footprint(replay *own) {
    cuw_footprint *footprint = own->outcome.footprint;
    if (footprint && own->kernel->has_fence) {
        cuw_footprint_release(footprint);
        own->outcome.footprint = NULL;
    } else if (footprint) {
        footprint->users_of_code = &own->code->read->footprints;
        ++*footprint->users_of_code;
    }
}

static void replay_if_possible(void *data) {
    replay *own = data;
    cuw_launch_site *site = own->choice.site;
    cuw_put_off_cause cause = CUW_CANNOT_REPLAY;
    if (!find_kernel(own) || has_wrong_shape(&own->launch->shape, own->kernel))
        return;
    if (own->kernel->blocks_are_clusters || !await_earlier_work(own, &cause) || !run_sample(own)) {
        cuw_choice_put_off(site, cause);
        return;
    }
    cuw_count(CUW_COUNT_REPLAYS);
    own->outcome.replayed = site;
    if (own->outcome.awaits_others)
        cuw_choice_note_awaiting(site);
    hand_over_footprint(own);
}

cuw_replay_outcome cuw_replay(cuw_call *call, const cuw_launch *launch) {
    cuw_choice choice = cuw_choice_count(launch, cuw_call_stack(call));
    cuw_replay_outcome outcome = {.awaits_others = choice.awaits_others};
    if (!choice.site || cuw_process.closing)
        return outcome;
    replay own = {call, launch, choice, .outcome = outcome};
    cuw_on_large_stack(replay_if_possible, &own);
    return own.outcome;
}

void cuw_replay_launched(const cuw_replay_outcome *outcome, bool was_accepted) {
    if (outcome->replayed && was_accepted)
        cuw_choice_note_replayed(outcome->replayed);
    else if (outcome->replayed)
        cuw_choice_put_off(outcome->replayed, CUW_LAUNCH_REFUSED);
}
