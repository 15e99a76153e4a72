#include "ops/launch.h"
#include "base/options.h"
#include "checkers/access/access.h"
#include "checkers/access/launches.h"
#include "checkers/access/observer.h"
#include "checkers/race/race.h"
#include "checkers/race/tracer.h"
#include "checkers/uninit/values.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "core/raise.h"
#include "device/sim/kernels.h"
#include "device/sim/storage.h"
#include "ops/lookup.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/summary.h"
#include <stdlib.h>
#include <string.h>

_Thread_local const char *cuw_launch_label;

static void skip(cuw_call *call, const cuw_launch *launch) {
    if (cuw_options.max_launches && cuw_counted(CUW_COUNT_SKIPPED) >= cuw_options.max_launches) {
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_LAUNCH_LIMIT, .name = launch->kernel->symbol,
                                            .count = cuw_options.max_launches});
        cuw_halt();
    }
    cuw_count(CUW_COUNT_SKIPPED);
    cuw_emit(&(cuw_event){CUW_EVENT_KERNEL_SKIPPED, .call = call});
    cuw_streams_work(launch->stream, NULL);
}

/* One pass over a launch's arguments. */
typedef struct {
    cuw_call *call;
    /* The registry's, before the launch: by now another thread may have seen the kernel end, and
     * freed its blocks. */
    uint64_t version;
    bool warns, is_enqueued;
    bool has_pinned, has_more; /* pointers to blocks than the record holds */
    cuw_launch_record record;
} examination;

/* Types are not known, so every aligned word that could be an address is taken for one. */
static bool may_be_pointer(uintptr_t word, bool direct) {
    return word >> 32 ? !(word >> 48) : direct && (!word || word >= 0x400000);
}

/* The end of a live block may be the start of a freed one. */
static bool ends_live_block(uintptr_t address) {
    cuw_block before;
    return cuw_blocks_innermost(address - 1, &before) && before.state == CUW_BLOCK_LIVE &&
           before.base + before.bytes == address;
}

static bool is_stale(const examination *exam, const cuw_pointer_argument *argument,
                     const cuw_block *block) {
    /* Others' structs have padding, with whatever was on the stack in it. */
    if ((!argument->direct && exam->record.stack->origin != CUW_MODULE_PROGRAM) ||
        ends_live_block(argument->address) ||
        (!cuw_block_owns_addresses(block) && cuw_device->stream_capturing(exam->record.stream)))
        return false;
    cuw_address_info info = cuw_look_up(argument->address, 0);
    /* This very kernel may have killed the context by now. */
    return info.unanswered || info.state == CUW_STATE_FREED;
}

static cuw_state find_block(const examination *exam, const cuw_pointer_argument *argument,
                            cuw_block *block) {
    if (!argument->address || !cuw_blocks_innermost(argument->address, block))
        return CUW_STATE_UNKNOWN;
    cuw_address_choose_nearer(block, argument->address);
    if (block->origin == CUW_ORIGIN_INTERNAL ||
        !(cuw_block_owns_addresses(block) || block->root || argument->direct))
        return CUW_STATE_UNKNOWN;
    if (block->state == CUW_BLOCK_LIVE || block->freed_in > exam->version)
        return CUW_STATE_LIVE;
    return is_stale(exam, argument, block) ? CUW_STATE_FREED : CUW_STATE_UNKNOWN;
}

static void note_access(examination *exam, const cuw_block *block,
                        const cuw_pointer_argument *argument) {
    const cuw_launch_record *record = &exam->record;
    cuw_access access = {CUW_IS_GIVEN,
                         .doubtful = !argument->direct,
                         .what = record->symbol,
                         .stack = record->stack,
                         .stream = record->stream,
                         .epoch = record->epoch,
                         .region = cuw_region_linear(block->base, block->bytes),
                         argument->parameter,
                         argument->offset};

    exam->has_pinned |= block->space == CUW_SPACE_PINNED;
    cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, exam->call, block, .access = &access});
}

static void examine_pointer(examination *exam, cuw_pointer_argument argument) {
    cuw_launch_record *record = &exam->record;
    cuw_block block;
    argument.state = (uint8_t)find_block(exam, &argument, &block);
    bool known = argument.state != CUW_STATE_UNKNOWN;
    argument.serial = known ? block.serial : 0;
    /* Half of the room is kept for pointers into blocks. */
    if (record->pointer_count < CUW_LAUNCH_POINTERS / (known ? 1 : 2))
        record->pointers[record->pointer_count++] = argument;
    else
        exam->has_more |= known;
    if (argument.state == CUW_STATE_FREED && exam->warns)
        cuw_call_report(exam->call, &(cuw_report){CUW_CAUSE_STALE_ARGUMENT, .name = record->symbol,
                                                  .detail = argument.direct ? "as" : "inside",
                                                  .block = &block, .address = argument.address,
                                                  .count = argument.parameter + 1U});
    if (known && block.state == CUW_BLOCK_LIVE && exam->is_enqueued)
        note_access(exam, &block, &argument);
}

static void examine_argument(examination *exam, int parameter, const char *value, size_t size) {
    uintptr_t word;
    for (size_t at = 0; size % sizeof word == 0 && at < size; at += sizeof word) {
        memcpy(&word, value + at, sizeof word);
        if (may_be_pointer(word, size == sizeof word))
            examine_pointer(exam, (cuw_pointer_argument){word, 0, (uint16_t)parameter, (uint16_t)at,
                                                         size == sizeof word, 0});
    }
}

static void examine(examination *exam, const cuw_launch *launch, bool warns, bool is_enqueued) {
    exam->warns = warns && !launch->on_cpu; /* where its uses are seen */
    exam->is_enqueued = is_enqueued;
    exam->has_pinned = exam->has_more = false;
    exam->record.symbol = launch->kernel->symbol;
    exam->record.stack = cuw_call_stack(exam->call);
    exam->record.stream = launch->stream;
    exam->record.pointer_count = 0;
    for (int i = 0; launch->values && i < launch->kernel->parameter_count; i++)
        examine_argument(exam, i, launch->values[i], launch->kernel->parameters[i].size);
    if (launch->buffer)
        examine_argument(exam, 0, launch->buffer,
                         cuw_round_down(launch->buffer_bytes, sizeof(uintptr_t)));
}

/* Whether the kernel may signal the host and wait for it. On the CPU that is seen, and the host
 * waits to see it, so that its pages can then be watched. */
static bool may_signal(const examination *exam, const cuw_footprint *footprint) {
    if (!cuw_options.cpu || !footprint ||
        !(exam->has_pinned || cuw_blocks_stats(CUW_SPACE_MANAGED).live_blocks))
        return exam->has_pinned;
    if (!cuw_clocks_may_hang())
        cuw_sim_await_kernel(exam->record.stream, &footprint->signals_host);
    return footprint->signals_host || (exam->has_pinned && !footprint->has_ended);
}

static void announce(examination *exam, cuw_footprint *footprint) {
    cuw_launch_record *record = &exam->record;
    cuw_launch_log_add(record);
    /* NCCL's kernels wait for each other. */
    if (may_signal(exam, footprint) || !strncmp(record->stack->entry, "nccl", strlen("nccl"))) {
        cuw_order_unseen(record->stream, CUW_TELLS_HOST);
        cuw_order_unseen(record->stream, CUW_AFTER_UNKNOWN);
    }
    cuw_emit(
        &(cuw_event){CUW_EVENT_LAUNCHED, exam->call, .launch = record, .footprint = footprint});
}

/* Then a launch may never return, and one that returns a fault has caused it. */
static bool launches_block;

/* The driver reads this once, so a later change may mean nothing. */
__attribute__((constructor)) static void read_launch_blocking(void) {
    const char *value = getenv("CUDA_LAUNCH_BLOCKING");
    launches_block = value && !strcmp(value, "1");
}

__attribute__((noinline)) static void end_earlier_work(void) {
    cuw_clock clock;
    cuw_streams_read_wait(&(cuw_wait){0}, &clock);
    cuw_streams_waited(&clock, true);
}

unsigned cuw_launch_watches(void) {
    return (cuw_race_wants_accesses() ? CUW_TRACES : 0) |
           (cuw_sim_follows_undefined() ? CUW_FOLLOWS_UNDEFINED : 0);
}

/* Returns its footprint, or null. */
static cuw_footprint *observe(cuw_call *call, const cuw_launch *launch) {
    cuw_execution *execution = launch->on_cpu;
    const cuw_stack *stack = launch->node_made_at ? launch->node_made_at : cuw_call_stack(call);
    cuw_footprint *footprint = NULL;
    if (!(execution->observer = cuw_observer_create(call, launch->kernel, launch->node_made_at)))
        return NULL;
    cuw_count(CUW_COUNT_CPU_LAUNCHES);
    if (cuw_race_wants_accesses())
        execution->tracer =
            cuw_tracer_create(launch->kernel, stack, execution->grid, execution->block, &footprint);
    if (cuw_sim_follows_undefined())
        execution->value_watcher = cuw_value_watcher_create(launch->kernel, stack);
    return footprint;
}

/* A null stream stands for a graph. */
static cuw_prepared_launch prepare_checks(cuw_call *call, const cuw_launch *launch,
                                          cuw_stream stream) {
    if (cuw_options.exact)
        cuw_access_count(call, launch->kernel);
    if (!launch->checks)
        return (cuw_prepared_launch){.footprint = launch->on_cpu ? observe(call, launch) : NULL};
    return cuw_launches_prepare(call, launch->kernel, launch->values,
                                stream && !cuw_device->stream_capturing(stream) ? stream : NULL,
                                cuw_race_wants_accesses(), launch->checks);
}

/* The arguments are examined after the real launch, while the kernel runs. */
void cuw_check_launch(cuw_call *call, const cuw_launch *launch, const cuw_real_call *real) {
    cuw_usage_step();
    if (cuw_launch_label)
        call->stack = cuw_depot_with_label(cuw_call_stack(call), cuw_launch_label);
    if (!real) {
        skip(call, launch);
        return;
    }
    examination exam;
    exam.call = call;
    exam.version = cuw_blocks_version();
    if (launches_block)
        examine(&exam, launch, true, false);
    cuw_prepared_launch prepared = prepare_checks(call, launch, launch->stream);
    cuw_result result = real->run(real->arguments);
    bool is_guilty = launches_block && cuw_result_is_fault(result);
    if (is_guilty)
        end_earlier_work();
    bool enqueued = (!result || is_guilty) && cuw_streams_work(launch->stream, &exam.record.epoch);
    cuw_launches_end(prepared, enqueued ? &exam.record.epoch : NULL);
    examine(&exam, launch, !launches_block, enqueued);
    bool known = launch->kernel->has_parameters || !launch->values;
    cuw_count(known && !exam.has_more ? CUW_COUNT_LAUNCHES : CUW_COUNT_BLIND_LAUNCHES);
    if (enqueued)
        announce(&exam, prepared.footprint);
    cuw_call_outcome(call, result);
}

void cuw_check_graph_kernel(cuw_call *call, const cuw_launch *launch) {
    prepare_checks(call, launch, NULL);
}
