#include "ops/replay/replay.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/large_stack.h"
#include "base/names.h"
#include "base/options.h"
#include "base/process.h"
#include "device/jobs.h"
#include "ops/observers.h"
#include "ops/replay/choice.h"
#include "ops/replay/view.h"
#include "ptx/execute/watchers.h"
#include "ptx/fatbin.h"
#include "report/summary.h"
#include "sync/streams.h"
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

const cuw_replay_driver *cuw_replay_asks;

/* PTX for an older architecture than the machine code that runs may come from other source lines.
 */
static cuw_program *read_program(const void *image) {
    char error[CUW_PROGRAM_ERROR_BYTES];
    int architecture = cuw_replay_asks->architecture();
    for (size_t i = 0; cuw_fatbin_unit(image, i); i++)
        if (cuw_fatbin_has_newer_code(cuw_fatbin_unit(image, i), architecture))
            return NULL;
    return cuw_program_load(image, architecture, CUW_SHARES_A_DEVICE | cuw_observers_watches(),
                            error);
}

/* A program is never freed, because findings refer to its lines. */
static cuw_program *program_of(cuw_loaded_code *code) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!code->has_program && code->image)
        cuw_heap_keep(code->program = read_program(code->image));
    code->has_program = true;
    pthread_mutex_unlock(&lock);
    return code->program;
}

/* A kernel can wait for the host in ways that we do not see, so the wait has a limit. Once that has
 * been reached, it is short until some wait has succeeded again. */
static bool await_earlier_work(cuw_stream stream) {
    const uint64_t long_wait = 2000000000, short_wait = 1000000, busy_wait = 2000000;
    static _Atomic bool has_timed_out;
    if (cuw_clocks_may_hang())
        return false;
    uint64_t start = cuw_nanoseconds(), limit = has_timed_out ? short_wait : long_wait;
    cuw_result result;
    while ((result = cuw_replay_asks->query(stream)) == CUW_RESULT_NOT_READY &&
           cuw_nanoseconds() - start < limit)
        if (cuw_nanoseconds() - start > busy_wait)
            usleep(100);
    has_timed_out = result == CUW_RESULT_NOT_READY;
    return !result;
}

typedef struct {
    cuw_call *call;
    const cuw_launch *launch;
    cuw_launch_site *site;
    cuw_loaded_code *code;
    const cuw_program_kernel *kernel;
    cuw_device_view view;
    cuw_footprint *footprint;
} replay;

/* Tells whether the driver will refuse this grid or block, which must then not be replayed. */
static bool has_wrong_shape(const cuw_launch_shape *shape, const cuw_program_kernel *kernel) {
    enum { MOST_THREADS = 1024, MOST_SHARED_BYTES = 256 << 10 };
    const unsigned *block = shape->block, *grid = shape->grid;
    size_t threads = cuw_bytes(cuw_bytes(block[0], block[1]), block[2]);
    return !threads || threads > (kernel->most_threads ? kernel->most_threads : MOST_THREADS) ||
           !grid[0] || !grid[1] || !grid[2] || grid[1] > UINT16_MAX || grid[2] > UINT16_MAX ||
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

/* The compiler's string literals and tables are never written, and the driver need not know them.
 */
static bool is_literal(const cuw_ptx_symbol *variable) {
    static const char *const prefixes[] = {"$str", "__unnamed_", "__cudart_", "__const_$", "__T"};
    for (size_t i = 0; i < CUW_COUNT(prefixes); i++)
        if (variable->initialiser.length &&
            !strncmp(variable->name.at, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

/* Returns 0 if the variable cannot be found. */
static uintptr_t place_variable(replay *own, size_t index, const uint64_t *addresses) {
    const cuw_ptx_symbol *variable = cuw_program_variable(own->code->program, index);
    char name[CUW_LONGEST_SYMBOL];
    void *host;
    if (is_literal(variable)) {
        uintptr_t address = cuw_view_add(&own->view, variable->bytes, &host);
        return address && cuw_program_initialise(own->code->program, index, addresses, host)
                   ? address
                   : 0;
    }
    snprintf(name, sizeof name, "%.*s", CUW_SPAN(variable->name));
    return cuw_replay_asks->find_variable(own->code, name);
}

/* Returns the addresses of the program's variables, or null if the kernel uses a variable that
 * cannot be found or memory has run out. */
static uint64_t *place_variables(replay *own) {
    size_t count = 0;
    while (cuw_program_variable(own->code->program, count))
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

static void keep_spinning(void) {}

static cuw_stop run_with_checks(replay *own, cuw_execution *execution) {
    uint64_t instructions = 0;
    if (!cuw_observers_attach(execution, own->call, own->launch->kernel, &own->view.view,
                              &own->footprint))
        return CUW_STOP_NO_MEMORY;
    cuw_stop stop = cuw_execute(execution, &instructions);
    cuw_end_observers(execution, instructions);
    return stop;
}

static void run_sample(replay *own) {
    static const cuw_services services = {discard_output, .find_texture = find_no_texture,
                                          .spins = keep_spinning};
    const cuw_launch_shape *shape = &own->launch->shape;
    cuw_sample sample = cuw_choice_take(own->site, shape);
    void *unused;
    own->view = cuw_view_open(cuw_streams_follows_all(own->launch->stream),
                              cuw_observers_watches() & CUW_FOLLOWS_UNDEFINED);
    cuw_execution execution = {own->kernel,
                               .dynamic_bytes = shape->dynamic_bytes,
                               pack_arguments(own->launch, own->kernel),
                               place_variables(own),
                               .grid_workspace =
                                   cuw_view_add(&own->view, sizeof(uint64_t), &unused),
                               cuw_options.fill ? CUW_WORD_UNWRITTEN : 0,
                               .services = &services,
                               .sample = &sample};
    memcpy(execution.grid, shape->grid, sizeof shape->grid);
    memcpy(execution.block, shape->block, sizeof shape->block);
    memcpy(execution.cluster, *shape->cluster ? shape->cluster : own->kernel->required_cluster,
           sizeof shape->cluster);
    bool can_start = execution.parameters && execution.variables;
    if (!can_start || run_with_checks(own, &execution))
        cuw_count(CUW_COUNT_CUT_REPLAYS);
    if (can_start && cuw_choice_first_outcome(own->site))
        cuw_count(CUW_COUNT_REPLAYED_KERNELS);
    cuw_count(CUW_COUNT_REPLAYS);
    cuw_view_close(&own->view);
    cuw_heap_free(execution.parameters);
    cuw_heap_free((void *)execution.variables);
}

/* Finds the kernel's PTX, or counts the kernel as having none. --exact has a count of its own. */
static bool find_kernel(replay *own) {
    const cuw_kernel *kernel = own->launch->kernel;
    own->code = cuw_replay_asks->code_of(own->launch->handle, kernel->symbol);
    cuw_program *program = own->code ? program_of(own->code) : NULL;
    own->kernel = program ? cuw_program_find_kernel(program, kernel->symbol) : NULL;
    if (own->kernel)
        return true;
    cuw_choice_give_up(own->site);
    if (!cuw_options.exact && cuw_choice_first_outcome(own->site))
        cuw_count(own->code ? CUW_COUNT_UNREPLAYED_KERNELS : CUW_COUNT_UNREPLAYED_LIBRARY_KERNELS);
    return false;
}

static void replay_if_possible(void *data) {
    replay *own = data;
    const cuw_launch *launch = own->launch;
    if (!find_kernel(own) || has_wrong_shape(&launch->shape, own->kernel))
        return;
    if (!own->kernel->blocks_are_clusters && !cuw_device->stream_capturing(launch->stream) &&
        await_earlier_work(launch->stream))
        run_sample(own);
    else if (cuw_choice_first_delay(own->site))
        cuw_count(CUW_COUNT_DELAYED_REPLAYS);
}

cuw_footprint *cuw_replay(cuw_call *call, const cuw_launch *launch) {
    replay own = {call, launch, cuw_choice_count(launch, cuw_call_stack(call))};
    if (!own.site || cuw_process.closing)
        return NULL;
    cuw_on_large_stack(replay_if_possible, &own);
    /* A block that was not replayed may order these accesses with another stream's, by a flag. */
    if (own.footprint && own.kernel->has_fence) {
        cuw_footprint_release(own.footprint);
        return NULL;
    }
    return own.footprint;
}
