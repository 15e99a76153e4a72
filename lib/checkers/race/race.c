/* The event handler of the race checker for streams and the host. It finds uses of memory that
 * nothing orders, whichever of them happened to come first in this run. */
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/checkers.h"
#include "checkers/race/history.h"
#include "checkers/race/watch.h"
#include "checkers/race/work.h"
#include "core/launch_log.h"
#include "core/race_options.h"
#include "core/raise.h"
#include "device/sim/listener.h"
#include "report/summary.h"
#include "sync/streams.h"

static bool is_judged(const cuw_block *block, const cuw_access *access) {
    /* A struct argument from a library may have padding that looks like a pointer. */
    if (access->does == CUW_PASSED_TO_KERNEL)
        return block->space != CUW_SPACE_PINNED &&
               (!access->doubtful || access->stack->origin == CUW_MODULE_PROGRAM);
    /* Graphs share their memory in an order that only the driver knows. */
    return block->serial || (block->base && !cuw_counted(CUW_COUNT_UNRECORDED));
}

/* Adds the deferred launches of the launch log to the history, except for the newest `spared`
 * ones. The caller holds CUW_LOCK_ORDER. */
static void add_deferred_launches(uint64_t spared) {
    for (const cuw_launch_record *launch; (launch = cuw_launch_log_take_deferred(spared));)
        for (const cuw_pointer_argument *at = launch->pointers;
             at < launch->pointers + launch->pointer_count; at++) {
            cuw_block block;
            if (!at->serial || !cuw_blocks_containing(at->address, &block) ||
                block.serial != at->serial || block.state > CUW_BLOCK_FREEING)
                continue;
            cuw_access access = cuw_launch_access(launch, at, &block), earlier;
            if (is_judged(&block, &access))
                cuw_history_add(&block, &access, &earlier);
        }
}

static void note_access(const cuw_block *block, const cuw_access *access) {
    cuw_access earlier;
    cuw_lock(CUW_LOCK_ORDER);
    if (access->does == CUW_PASSED_TO_KERNEL || !access->stream ||
        !cuw_clocks_follows_all(access->epoch))
        add_deferred_launches(0);
    cuw_conflict found =
        is_judged(block, access) ? cuw_history_add(block, access, &earlier) : CUW_HARMLESS;
    cuw_unlock(CUW_LOCK_ORDER);
    if (found)
        cuw_raise(&(cuw_report){CUW_CAUSE_RACE,
                                .severity = found == CUW_CERTAIN_RACE ? CUW_SEVERITY_ERROR
                                                                      : CUW_SEVERITY_WARNING,
                                .block = block, .address = access->region.start,
                                .size = cuw_region_span(&access->region),
                                .race = {&earlier, access,
                                         cuw_sim_is_graph_branch(earlier.stream) ||
                                             cuw_sim_is_graph_branch(access->stream)}});
    /* MPI may use the pages in ways that no signal handler sees. */
    if (cuw_access_is_request(access))
        cuw_watch_end(access->region.start, cuw_region_span(&access->region));
    if (access->outlives_call && block->serial && block->space == CUW_SPACE_PINNED)
        cuw_watch_begin(block, access);
    if (access->does <= CUW_WRITES && access->stream && cuw_race_wants_accesses())
        cuw_work_add(access, NULL);
}

/* Reports freeing a block that an MPI request still uses: a free waits for the device, but not for
 * MPI. A stream-ordered free is checked as an access instead. */
static void note_free(const cuw_block *block, cuw_call *call) {
    cuw_lock(CUW_LOCK_ORDER);
    const cuw_access *request = cuw_history_request(block);
    cuw_access earlier = request ? *request : (cuw_access){0};
    cuw_unlock(CUW_LOCK_ORDER);
    if (request)
        cuw_raise(&(cuw_report){CUW_CAUSE_RACE, .block = block, .address = earlier.region.start,
                                .size = cuw_region_span(&earlier.region),
                                .race = {&earlier, &(cuw_access){CUW_FREES, .what = "the program",
                                                                 .stack = cuw_call_stack(call)}}});
    if (!block->root)
        cuw_watch_end(block->start, block->extent);
}

static void note_launch(const cuw_launch_record *launch, cuw_footprint *footprint) {
    cuw_access access = {.what = launch->symbol, launch->stack, launch->stream, launch->epoch};
    if (cuw_mode()->sees_every_access && footprint->has_ended && !footprint->signals_host)
        cuw_watch_footprint(footprint, &access);
    cuw_work_add(&access, footprint);
}

static void settle(void) {
    cuw_watch_settle();
    if (cuw_race_wants_accesses())
        cuw_work_settle();
}

/* A failed wait orders nothing, but a device failure ends all work that was outstanding. */
static void end_failed_work(void) {
    cuw_clock clock;
    cuw_streams_read_wait(&(cuw_wait){.every_device = true}, &clock);
    cuw_streams_waited(&clock, false);
    cuw_watch_settle();
}

void cuw_race_checker(const cuw_event *event) {
    if (!cuw_race_is_enabled())
        return;
    switch (event->type) {
    case CUW_EVENT_ACCESS:
        note_access(event->block, event->access);
        break;
    case CUW_EVENT_LAUNCHED:
        if (event->launch->number % (CUW_LOGGED_LAUNCHES / 8) == 0) {
            cuw_lock(CUW_LOCK_ORDER);
            /* The newer launches may end before they need an entry. */
            add_deferred_launches(CUW_LOGGED_LAUNCHES / 2);
            cuw_unlock(CUW_LOCK_ORDER);
        }
        if (event->footprint)
            note_launch(event->launch, event->footprint);
        break;
    case CUW_EVENT_COPY_BEGINS:
    case CUW_EVENT_COPY_RETURNED:
        cuw_watch_pause(event->transfer, event->type == CUW_EVENT_COPY_BEGINS);
        break;
    case CUW_EVENT_FREEING:
        note_free(event->block, event->call);
        break;
    case CUW_EVENT_ORDER_LEARNT:
        settle();
        break;
    case CUW_EVENT_DEVICE_FAILED:
        end_failed_work();
        break;
    case CUW_EVENT_CUDA_ENDING:
        cuw_watch_end(0, SIZE_MAX);
        settle();
        break;
    case CUW_EVENT_FORKED:
        cuw_watch_end(0, SIZE_MAX);
        cuw_work_forget();
        break;
    default:
        break;
    }
}
