#include "ops/launch.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/race/evidence.h"
#include "checkers/race/race.h"
#include "checkers/redzone/burst.h"
#include "checkers/redzone/check.h"
#include "checkers/redzone/quarantine.h"
#include "checkers/uninit/scan.h"
#include "core/launch_log.h"
#include "ops/arguments.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/prose.h"
#include "report/summary.h"
#include "runtime/lifecycle.h"
#include "sync/streams.h"
#include <stdlib.h>
#include <string.h>

static void skip(cuw_call *call, const cuw_launch *launch) {
    if (cuw_options.max_launches && cuw_counted(CUW_COUNT_SKIPPED) >= cuw_options.max_launches) {
        cuw_report report;
        cuw_report_init(
            &report, CUW_KIND_LAUNCH_LIMIT,
            "the dry run stops after %zu skipped launches, at %s; leaks were not checked",
            cuw_options.max_launches, launch->name);
        cuw_report_hint(&report, "kernels do not run, so a loop that waits for their results never "
                                 "ends; limit its steps, or raise --max-launches");
        cuw_call_report(call, &report);
        cuw_process_halt();
    }
    cuw_count(CUW_COUNT_SKIPPED);
    cuw_unwritten_kernel_skipped();
    cuw_streams_work(launch->stream, NULL);
}

/* The end of a live block may be the start of a freed one. */
static bool ends_live_block(uintptr_t address) {
    cuw_address_info before = cuw_address_find(address - 1, false);
    return before.state == CUW_STATE_LIVE && before.block.base + before.block.bytes == address;
}

static void warn_of_stale(cuw_call *call, const cuw_launch_record *record,
                          cuw_pointer_argument *argument, const cuw_block *block) {
    cuw_address_info place = cuw_address_find(argument->address, false);
    if (place.unanswered) /* this very kernel may have killed the context by now */
        place = (cuw_address_info){.state = CUW_STATE_FREED, .block = *block};
    /* Others' structs have padding, with whatever was on the stack in it. */
    bool may_be_padding = !argument->direct && record->stack->origin != CUW_MODULE_PROGRAM;
    if (place.state != CUW_STATE_FREED || may_be_padding || ends_live_block(argument->address) ||
        (place.block.state == CUW_BLOCK_RELEASED && cuw_device->stream_capturing(record->stream))) {
        *argument =
            (cuw_pointer_argument){.address = argument->address, .parameter = argument->parameter};
        return;
    }
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_USE_AFTER_FREE,
                    "%.300s is given %s %s argument %d, after it was freed", record->name,
                    cuw_describe_name(&place.block).text, argument->direct ? "as" : "inside",
                    argument->parameter + 1);
    report.severity = CUW_SEVERITY_WARNING;
    cuw_describe_block(&report, &place.block);
    cuw_report_hint(&report, "this is harmless only if the kernel does not use the pointer");
    cuw_call_report(call, &report);
}

/* Returns whether the kernel was given pinned memory. */
static bool note_accesses(const cuw_launch_record *record, const cuw_block *blocks) {
    bool pinned = false;
    cuw_access access = {.does = CUW_IS_GIVEN,
                         .what = record->name,
                         .stack = record->stack,
                         .stream = record->stream,
                         .epoch = record->epoch};
    for (int i = 0; i < record->pointer_count; i++) {
        const cuw_pointer_argument *at = &record->pointers[i];
        if (at->state != CUW_STATE_LIVE || blocks[i].state != CUW_BLOCK_LIVE)
            continue;
        access.doubtful = !at->direct;
        if (blocks[i].space == CUW_SPACE_PINNED)
            pinned = true;
        else if (at->direct || record->stack->origin == CUW_MODULE_PROGRAM)
            cuw_races_note(&blocks[i], &access);
    }
    return pinned;
}

/* Through pinned memory a kernel can signal the host and wait for it, and NCCL's wait for each
 * other. */
static void note_order(const cuw_launch_record *record, const cuw_block *blocks) {
    if (note_accesses(record, blocks) || !strncmp(record->stack->entry, "nccl", strlen("nccl"))) {
        cuw_streams_unseen(record->stream, CUW_TELLS_HOST);
        cuw_streams_unseen(record->stream, CUW_AFTER_UNKNOWN);
    }
}

static void note_launched(cuw_launch_record *record, const cuw_block *blocks) {
    cuw_queue queue;
    if (!cuw_streams_queue(record->stream, &queue))
        return;
    cuw_lock(CUW_LOCK_ORDER);
    record->epoch = cuw_clocks_enqueue(&queue);
    cuw_launch_log_add(record);
    for (int i = 0; i < record->pointer_count; i++)
        if (record->pointers[i].serial)
            cuw_evidence_spoil(record->pointers[i].serial);
    cuw_unlock(CUW_LOCK_ORDER);
    if (cuw_races_enabled())
        note_order(record, blocks);
    if (cuw_options.pinpoint && !cuw_waits_may_hang())
        cuw_sweep_after_launch(record);
}

static void examine(cuw_call *call, const cuw_launch *launch, uint64_t version,
                    cuw_launch_record *record, cuw_block *blocks) {
    record->name = launch->name;
    record->stack = cuw_call_stack(call);
    record->stream = launch->stream;
    cuw_arguments_find(launch, version, record, blocks);
    for (int i = 0; i < record->pointer_count; i++)
        if (record->pointers[i].state == CUW_STATE_FREED)
            warn_of_stale(call, record, &record->pointers[i], &blocks[i]);
}

/* Then a launch may never return, and one that returns a fault has caused it. */
static bool launches_block;

/* The driver reads this once, so a later change may mean nothing. */
__attribute__((constructor)) static void read_launch_blocking(void) {
    const char *value = getenv("CUDA_LAUNCH_BLOCKING");
    launches_block = value && !strcmp(value, "1");
}

void cuw_check_launch(cuw_call *call, const cuw_launch *launch, const cuw_real_call *real) {
    cuw_usage_step();
    cuw_burst_end(call);
    if (!real) {
        skip(call, launch);
        return;
    }
    cuw_count(launch->known ? CUW_COUNT_LAUNCHES : CUW_COUNT_BLIND_LAUNCHES);
    cuw_launch_record record;
    cuw_block blocks[CUW_LAUNCH_POINTERS];
    const bool blocking = launches_block;
    uint64_t version = cuw_arguments_look_ahead(launch);
    if (blocking)
        examine(call, launch, version, &record, blocks);
    cuw_result result = real->run(real->arguments);
    if (result == CUW_RESULT_NO_MEMORY && cuw_quarantine_drain()) /* for its code or local memory */
        result = real->run(real->arguments);
    if (!blocking)
        examine(call, launch, version, &record, blocks);
    if (blocking && cuw_result_is_fault(result)) {
        cuw_waits_context_ended(cuw_device->context());
        note_launched(&record, blocks);
    }
    if (cuw_call_outcome(call, result))
        note_launched(&record, blocks);
}
