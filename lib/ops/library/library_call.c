/* Validates the operands of a library call, and turns them into accesses for the checkers. */
#include "ops/library/library_call.h"
#include "base/kernel_mode.h"
#include "checkers/fault/fault.h"
#include "checkers/stale/stale.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "ops/copy.h"
#include "ops/launch/launch.h"
#include "ops/mpi/message.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/summary.h"
#include <inttypes.h>

static bool lies_in_live_block(const cuw_region *region, cuw_block *block) {
    size_t span = cuw_region_span(region);
    return cuw_blocks_innermost(region->start, block) && block->state == CUW_BLOCK_LIVE &&
           span <= block->bytes && region->start - block->base <= block->bytes - span;
}

/* The fast path, which accepts most valid operands without querying CUDA. */
static bool is_plainly_valid(const cuw_library_operand *operand) {
    const cuw_region *region = &operand->region;
    cuw_block block;
    return cuw_region_empty(region) ||
           (operand->is_on_host
                ? region->start && !cuw_message_needs_check(region->start, cuw_region_span(region))
                : lies_in_live_block(region, &block));
}

static cuw_cause in_words_of_library(cuw_cause cause) {
    switch (cause) {
    case CUW_CAUSE_OVERRUN:
        return CUW_CAUSE_OPERAND_OVERRUN;
    case CUW_CAUSE_NULL_OPERAND:
        return CUW_CAUSE_OPERAND_NULL;
    case CUW_CAUSE_FREED_OPERAND:
        return CUW_CAUSE_OPERAND_FREED;
    case CUW_CAUSE_WRONG_SIDE:
        return CUW_CAUSE_OPERAND_ON_WRONG_SIDE;
    default:
        return cause;
    }
}

/* Returns whether a device operand that failed its check may still be legal. Some devices can use
 * pageable memory, and a block that a captured graph allocates has an address before it has
 * memory. */
static bool is_excused(const cuw_library_call *library, const cuw_address_info *info) {
    if (info->state == CUW_STATE_UNKNOWN && info->readable)
        return library->can_use_pageable();
    return (info->state == CUW_STATE_UNKNOWN ||
            (info->state == CUW_STATE_FREED && !cuw_block_owns_addresses(&info->block))) &&
           cuw_device->stream_capturing(library->stream);
}

__attribute__((noinline)) static bool examine(cuw_call *call, const cuw_library_call *library,
                                              const cuw_library_operand *operand) {
    bool writes = operand->effect & CUW_OPERAND_IS_WRITTEN;
    cuw_use use = {call->name, operand->name, writes ? "writes" : "reads", writes,
                   .operand = cuw_operand_of(
                       operand->region, operand->is_on_host ? CUW_SIDE_HOST : CUW_SIDE_DEVICE)};
    cuw_address_info info;
    cuw_report report;
    if (cuw_judge_use(&use, operand->region.start, &info, &report) ||
        (operand->region.start && !operand->is_on_host && is_excused(library, &info)))
        return true;
    char buffer[200];
    cuw_text sizes = cuw_text_over(buffer, sizeof buffer);
    for (size_t i = 0; i < CUW_COUNT(operand->sizes); i++)
        if (operand->sizes[i].name)
            cuw_text_add(&sizes, "%s%s %" PRId64, sizes.length ? ", " : " (",
                         operand->sizes[i].name, operand->sizes[i].value);
    cuw_text_add(&sizes, "%s", sizes.length ? ")" : "");
    report.cause = in_words_of_library(report.cause);
    report.detail = buffer;
    cuw_fault_report_unless_explained(call, &report);
    return false;
}

bool cuw_check_library_operands(cuw_call *call, const cuw_library_call *library) {
    for (size_t i = 0; i < library->count; i++)
        if (!is_plainly_valid(&library->operands[i]) &&
            !examine(call, library, &library->operands[i]))
            return false;
    return true;
}

static void emit_access(cuw_call *call, cuw_launch_record *record,
                        const cuw_library_operand *operand) {
    cuw_block block;
    if (operand->is_on_host || cuw_region_empty(&operand->region) ||
        !lies_in_live_block(&operand->region, &block))
        return;
    cuw_access access = {operand->effect & CUW_OPERAND_IS_WRITTEN ? CUW_WRITES : CUW_READS,
                         .what = call->name,
                         .stack = record->stack,
                         .stream = record->stream,
                         .epoch = record->epoch,
                         .region = operand->region,
                         .is_of_library = true,
                         .also_reads = operand->effect & CUW_OPERAND_IS_READ};
    if (operand->has_gaps) /* Another stream may be using the gaps. */
        access.does = CUW_PASSED_TO_KERNEL;
    cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, call, &block, .access = &access});
}

int cuw_check_library_work(cuw_call *call, const cuw_library_call *library,
                           const cuw_real_call *real) {
    cuw_launch_record record;
    record.symbol = call->name;
    record.stack = cuw_call_stack(call);
    record.stream = library->stream;
    record.is_deferred = record.is_graph = false;
    record.pointer_count = 0;
    cuw_usage_step();
    cuw_count(CUW_COUNT_LIBRARY_CALLS);
    cuw_stale_find_agreement();
    bool is_enqueued = cuw_streams_work(library->stream, &record.epoch);
    if (is_enqueued) {
        *library->epoch = record.epoch;
        cuw_launch_log_add(&record);
    } else {
        cuw_count_unchecked("the order of library calls in graphs");
    }
    for (size_t i = 0; is_enqueued && i < library->count; i++)
        emit_access(call, &record, &library->operands[i]);
    int status = real->run(real->arguments);
    if (status || !is_enqueued)
        return status;
    if (!cuw_mode()->runs_kernels)
        cuw_launch_count_skipped(call, call->name);
    else
        cuw_emit(&(cuw_event){CUW_EVENT_LAUNCHED, call, .launch = &record});
    if (library->blocks)
        cuw_waits_note(call, &(cuw_wait){.stream = library->stream}, true);
    return 0;
}
