/* Checks each operand of a copy or fill, makes the real call, and tells the checkers of the
 * accesses. */
#include "ops/copy.h"
#include "checkers/fault/fault.h"
#include "core/events.h"
#include "core/race_options.h"
#include "ops/launch/graph_blocks.h"
#include "ops/lookup.h"
#include "ops/memory/capacity.h"
#include "ops/wait.h"
#include "registry/usage.h"
#include "report/summary.h"

/* From this size on, the system call that probes host memory costs little compared with the
 * copy. */
#define PROBE_FROM (32 * CUW_KIB)

/* A pool may clear or copy its whole arena, and may use the header in front of a sub-block. Such a
 * range is checked against the arena instead of the sub-block. */
static void widen_to_arena(cuw_address_info *info, const cuw_region *region) {
    for (cuw_block arena = info->block; cuw_blocks_parent(&arena, &arena);)
        if (arena.state == CUW_BLOCK_LIVE &&
            (region->start - info->block.start < info->block.base - info->block.start ||
             (arena.base == region->start && arena.bytes == cuw_region_span(region))))
            *info = (cuw_address_info){CUW_STATE_LIVE, .block = arena};
}

static cuw_verdict judge(const cuw_use *use, uintptr_t inside, bool thorough, bool probe,
                         cuw_address_info *info) {
    const cuw_region *region = &use->operand.region;
    unsigned how = thorough ? CUW_CONFIRM : 0;
    *info = cuw_look_up(inside, how | (use->root_only ? CUW_ROOT_ONLY : 0));
    widen_to_arena(info, region);
    if (!cuw_size_wrapped(cuw_region_span(region)))
        cuw_address_survey_host(info, &use->operand, use->writes, thorough || probe);
    return cuw_diagnose_use(use, info);
}

/* A range may span adjacent virtual memory mappings. */
static bool spans_mappings(cuw_address_info piece, const cuw_region *region) {
    while (piece.state == CUW_STATE_FOREIGN && piece.block.bytes &&
           !((piece.block.base | piece.block.bytes) % CUW_GRANULE)) {
        uintptr_t end = piece.block.base + piece.block.bytes;
        if (end >= region->start + cuw_region_span(region))
            return true;
        piece = cuw_look_up(end, 0);
    }
    return false;
}

bool cuw_judge_use(const cuw_use *use, uintptr_t inside, cuw_address_info *info,
                   cuw_report *report) {
    cuw_verdict verdict = judge(use, inside, true, true, info);
    if (!verdict.harm ||
        (verdict.harm == CUW_SUSPECT && spans_mappings(*info, &use->operand.region)))
        return true;
    *report = cuw_diagnose_report(verdict.cause, use, info);
    return false;
}

bool cuw_check_use(cuw_call *call, const cuw_use *use, uintptr_t inside, cuw_address_info *info) {
    cuw_report report;
    if (cuw_judge_use(use, inside, info, &report))
        return true;
    cuw_fault_report_unless_explained(call, &report);
    return false;
}

/* The state of one transfer's check: its operands, the memory at each, and the worst verdict. */
typedef struct {
    const cuw_transfer *transfer;
    cuw_use uses[2]; /* The destination and, for a copy, the source. */
    cuw_address_info infos[2];
    int operands, faulty;
    cuw_verdict verdict;
} copy_check;

/* Returns false if the transfer moves no bytes. */
static bool open_check(copy_check *check, const cuw_transfer *transfer) {
    bool fill = transfer->is_fill;
    const char *operation = fill ? "fill" : "copy";
    check->transfer = transfer;
    check->operands = fill ? 1 : 2;
    check->uses[0] =
        (cuw_use){operation, "destination", "writes", true, !fill, false, transfer->to};
    check->uses[1] = (cuw_use){operation, "source", "reads", false, true, false, transfer->from};
    return !cuw_region_empty(&transfer->to.region);
}

/* Returns whether the address may belong to a block that a graph allocates. Such a block has an
 * address before it has any memory. */
static bool may_belong_to_graph(const cuw_transfer *transfer, const cuw_address_info *info) {
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): judge() has set it */
    bool unmapped = info->state == CUW_STATE_UNKNOWN
                        ? !info->readable && info->probed
                        : info->state == CUW_STATE_FREED && !cuw_block_owns_addresses(&info->block);
    return unmapped && (transfer->is_node || cuw_device->stream_capturing(transfer->stream));
}

static cuw_verdict judge_overlap(const cuw_transfer *transfer) {
    const cuw_region *to = &transfer->to.region, *from = &transfer->from.region;
    if (transfer->to.opaque || transfer->from.opaque || !cuw_regions_overlap(to, from))
        return (cuw_verdict){0};
    bool same = to->start == from->start && (to->rows == 1 || to->pitch == from->pitch) &&
                (to->layers == 1 || to->slice == from->slice);
    return same ? (cuw_verdict){CUW_FINE, CUW_CAUSE_SELF_COPY}
                : (cuw_verdict){CUW_WRONG, CUW_CAUSE_OVERLAP};
}

/* Whether the device is to write memory that the program has registered as read-only for it. */
static bool writes_read_only_block(const copy_check *check) {
    enum { REGISTERED_READ_ONLY = 8 };
    const cuw_address_info *to = &check->infos[0];
    return to->state == CUW_STATE_LIVE && to->block.origin == CUW_ORIGIN_REGISTERED &&
           to->block.cuda_flags & REGISTERED_READ_ONLY && check->operands == 2 &&
           cuw_address_space(&check->infos[1]) == CUW_SPACE_DEVICE;
}

static void examine(const cuw_call *call, copy_check *check, bool thorough) {
    check->verdict = (cuw_verdict){0};
    check->faulty = 0;
    for (int i = 0; i < 2; i++) {
        const cuw_use *use = &check->uses[i];
        if (use->operand.opaque || i == check->operands) {
            check->infos[i] = (cuw_address_info){.unanswered = true};
            continue;
        }
        bool probe = !call->is_api || use->operand.region.width >= PROBE_FROM;
        cuw_verdict verdict =
            judge(use, use->operand.region.start, thorough, probe, &check->infos[i]);
        if (verdict.harm > check->verdict.harm &&
            !may_belong_to_graph(check->transfer, &check->infos[i])) {
            check->verdict = verdict;
            check->faulty = i;
        }
    }
    if (!check->verdict.harm && writes_read_only_block(check))
        check->verdict = (cuw_verdict){CUW_WRONG, CUW_CAUSE_READ_ONLY};
    if (!check->verdict.harm && check->operands == 2)
        check->verdict = judge_overlap(check->transfer);
}

static void report(cuw_call *call, const copy_check *check) {
    const cuw_region *to = &check->transfer->to.region, *from = &check->transfer->from.region;
    cuw_report report = cuw_diagnose_report(check->verdict.cause, &check->uses[check->faulty],
                                            &check->infos[check->faulty]);
    cuw_range_facts *facts = &report.range;
    facts->to_device = cuw_address_space(&check->infos[0]) == CUW_SPACE_DEVICE;
    facts->from_device = cuw_address_space(&check->infos[1]) == CUW_SPACE_DEVICE;
    facts->reversed = facts->to_device != facts->from_device &&
                      check->transfer->to.side != check->transfer->from.side;
    if (report.cause == CUW_CAUSE_OVERLAP || report.cause == CUW_CAUSE_SELF_COPY) {
        report.size = to->width * to->rows * to->layers;
        report.count = cuw_max(to->start, from->start) - cuw_min(to->start, from->start);
    }
    cuw_fault_report_unless_explained(call, &report);
}

static void count_checked(const copy_check *check) {
    cuw_usage_step();
    cuw_count(check->transfer->is_fill ? CUW_COUNT_FILLS : CUW_COUNT_COPIES);
    for (int i = 0; i < check->operands && !check->verdict.harm; i++) {
        const cuw_address_info *info = &check->infos[i];
        if (!check->uses[i].operand.opaque &&
            (info->state == CUW_STATE_UNKNOWN ? !info->object.what : !info->block.base))
            cuw_count(CUW_COUNT_UNBOUNDED);
    }
}

/* Returns whether the transfer may go ahead. */
static bool admit(cuw_call *call, copy_check *check) {
    examine(call, check, false);
    /* Confirm the records with CUDA, so that no report rests on an outdated one. */
    if (check->verdict.harm > CUW_SUSPECT)
        examine(call, check, true);
    count_checked(check);
    if (check->verdict.harm > CUW_SUSPECT || check->verdict.cause == CUW_CAUSE_SELF_COPY)
        report(call, check);
    return check->verdict.harm <= CUW_SUSPECT ||
           (check->verdict.harm == CUW_WRONG && !call->is_api);
}

static void examine_graph_blocks(copy_check *check) {
    for (int i = 0; i < check->operands && !check->verdict.harm; i++) {
        cuw_address_info *info = &check->infos[i];
        if (info->state == CUW_STATE_LIVE ||
            !cuw_graph_blocks_find(check->uses[i].operand.region.start, &info->block))
            continue;
        info->state = CUW_STATE_LIVE;
        check->verdict = cuw_diagnose_use(&check->uses[i], info);
        check->faulty = i;
    }
}

__attribute__((noinline)) void cuw_explain_refusal(cuw_call *call, const cuw_transfer *transfers,
                                                   size_t count) {
    copy_check check;
    for (size_t i = 0; i < count && !call->status; i++) {
        if (!open_check(&check, &transfers[i]))
            continue;
        examine(call, &check, true);
        examine_graph_blocks(&check);
        if (check.verdict.harm)
            report(call, &check);
    }
}

static cuw_result transfer_in_backend(const void *transfer) {
    return cuw_device->transfer(transfer);
}

static bool carry_out(cuw_call *call, const cuw_transfer *transfers, size_t count,
                      const cuw_real_call *real) {
    for (size_t i = 0; i < count; i++)
        cuw_emit(&(cuw_event){CUW_EVENT_COPY_BEGINS, call, .transfer = &transfers[i]});
    cuw_result result = real ? real->run(real->arguments)
                             : cuw_capacity_run(&(cuw_real_call){transfer_in_backend, transfers});
    for (size_t i = 0; i < count; i++)
        cuw_emit(&(cuw_event){CUW_EVENT_COPY_RETURNED, call, .transfer = &transfers[i]});
    if (result == CUW_RESULT_INVALID_VALUE)
        cuw_explain_refusal(call, transfers, count);
    return cuw_call_outcome(call, result);
}

/* Returns where an operand lies. Unidentified memory counts as device memory, because CUDA promises
 * the least synchronisation for copies of that. */
static cuw_attributes locate(const copy_check *check, int operand) {
    const cuw_address_info *info = &check->infos[operand];
    bool elsewhere =
        info->state == CUW_STATE_UNKNOWN && (check->uses[operand].operand.side == CUW_SIDE_DEVICE ||
                                             info->unanswered || (info->probed && !info->readable));
    return (cuw_attributes){.space = elsewhere ? CUW_SPACE_DEVICE : cuw_address_space(info),
                            .device =
                                check->infos[operand < check->operands ? operand : 0].block.device};
}

static void begin(cuw_pending_copy *copy, const copy_check *check) {
    cuw_attributes to = locate(check, 0), from = locate(check, 1);
    cuw_copies_begin(copy, check->transfer, &to, &from);
}

static void count_unwatched(const cuw_block *block) {
    if (block->space == CUW_SPACE_PINNED && cuw_race_is_enabled())
        cuw_count(CUW_COUNT_UNWATCHED);
}

static void note_access(cuw_call *call, const copy_check *check, const cuw_pending_copy *copy,
                        bool is_source) {
    static const char *const names[2][2] = {{"copy", "upload"}, {"download", "copy"}};
    const cuw_transfer *transfer = check->transfer;
    const cuw_address_info *info = &check->infos[is_source];
    if (info->state == CUW_STATE_UNKNOWN || (is_source && transfer->source_read_in_call))
        return;
    bool to_host = cuw_space_on_host(copy->to),
         waits = copy->returns >= CUW_RETURNS_PERHAPS_WHEN_DONE;

    cuw_access access = {.does = is_source ? CUW_READS : CUW_WRITES,
                         .looks_blocking = !transfer->async && !waits,
                         .is_staged = copy->returns == CUW_RETURNS_WHEN_STAGED,
                         .outlives_call = !waits && !transfer->batched,
                         .what = transfer->is_fill ? "fill"
                                                   : names[to_host][cuw_space_on_host(copy->from)],
                         .stack = cuw_call_stack(call),
                         .stream = transfer->stream,
                         .epoch = copy->epoch,
                         .region = check->uses[is_source].operand.region};
    cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, call, &info->block, .access = &access});
    if (!waits && transfer->batched)
        count_unwatched(&info->block);
}

static void end(cuw_call *call, const copy_check *check, cuw_pending_copy *copy) {
    if (copy->captured)
        return;
    cuw_copies_enqueued(copy);
    for (int i = 0; i < check->operands; i++)
        note_access(call, check, copy, i);
    cuw_emit(&(cuw_event){CUW_EVENT_COPY_ENQUEUED, call,
                          .copy = {copy, &check->infos[0], &check->infos[1]}});
    if (copy->joins_devices)
        cuw_order_tell_host(check->transfer->stream);
    if (copy->returns != CUW_RETURNS_AT_ONCE)
        cuw_waits_ended(call, &copy->waited_for, copy->returns != CUW_RETURNS_PERHAPS_WHEN_DONE);
}

__attribute__((noinline)) static void check_batch(cuw_call *call, const cuw_transfer *transfers,
                                                  size_t count, const cuw_real_call *real) {
    copy_check check;
    cuw_pending_copy copy;
    bool admitted = true;
    for (size_t i = 0; i < count; i++)
        admitted &= !open_check(&check, &transfers[i]) || admit(call, &check);
    if (admitted ? !carry_out(call, transfers, count, real)
                 : !cuw_call_outcome(call, CUW_RESULT_INVALID_VALUE))
        return;
    for (size_t i = 0; i < count; i++)
        if (open_check(&check, &transfers[i])) {
            examine(call, &check, false);
            begin(&copy, &check);
            end(call, &check, &copy);
        }
}

__attribute__((noinline)) static void check_one(cuw_call *call, const cuw_transfer *transfer,
                                                const cuw_real_call *real) {
    copy_check check;
    cuw_pending_copy copy;
    if (!open_check(&check, transfer)) {
        cuw_call_outcome(call, real ? real->run(real->arguments) : CUW_RESULT_OK);
    } else if (!admit(call, &check)) {
        cuw_call_outcome(call, CUW_RESULT_INVALID_VALUE);
    } else {
        begin(&copy, &check);
        if (carry_out(call, transfer, 1, real) && check.verdict.harm <= CUW_SUSPECT)
            end(call, &check, &copy);
        /* The ranges are invalid, so only record that the call may have waited for its stream. */
        else if (!call->result)
            cuw_waits_note(call, &(cuw_wait){.stream = transfer->stream}, false);
    }
}

void cuw_check_transfers(cuw_call *call, const cuw_transfer *transfers, size_t count,
                         const cuw_real_call *real) {
    if (count > 1)
        check_batch(call, transfers, count, real);
    else
        check_one(call, transfers, real);
}

bool cuw_check_node(cuw_call *call, const cuw_transfer *transfer) {
    copy_check check;
    return !open_check(&check, transfer) || admit(call, &check) ||
           cuw_call_outcome(call, CUW_RESULT_INVALID_VALUE);
}

bool cuw_check_node_blocks(cuw_call *call, const cuw_transfer *transfer) {
    copy_check check;
    if (!open_check(&check, transfer))
        return true;
    examine(call, &check, false);
    count_checked(&check);
    if (check.verdict.harm != CUW_HARMFUL || !check.infos[check.faulty].block.serial ||
        check.infos[check.faulty].state == CUW_STATE_UNKNOWN)
        return true;
    report(call, &check);
    /* The memory of a returned sub-block still exists, so the graph is launched anyway. Refusing
     * would also drop the graph's other work. */
    return check.infos[check.faulty].block.root || cuw_call_outcome(call, CUW_RESULT_INVALID_VALUE);
}

/* Pinned memory is not watched here, because a kernel of the graph may signal its progress to the
 * host, which may then use that memory legally. */
void cuw_note_node(cuw_call *call, const cuw_transfer *transfer, cuw_stream stream,
                   cuw_epoch epoch) {
    for (int i = 0; i <= !transfer->is_fill; i++) {
        const cuw_operand *end = i ? &transfer->from : &transfer->to;
        cuw_access access = {i ? CUW_READS : CUW_WRITES,
                             .what = transfer->is_fill ? "graph's fill" : "graph's copy",
                             .stack = cuw_call_stack(call),
                             .stream = stream,
                             .epoch = epoch,
                             .region = end->region};
        cuw_block block;
        if (!end->opaque && cuw_blocks_innermost(end->region.start, &block) &&
            block.state == CUW_BLOCK_LIVE) {
            cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, call, &block, .access = &access});
            count_unwatched(&block);
        }
    }
}
