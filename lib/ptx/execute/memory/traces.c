/* Reports accesses, asynchronous copies and fences to the tracer, which checks for races. */
#include "ptx/execute/memory/memory.h"

cuw_thread_access cuw_warp_access_of(const cuw_warp_access *access, uint32_t lane) {
    return cuw_located_access(access->run, lane);
}

unsigned cuw_warp_access_uses(const cuw_warp_access *access) {
    unsigned uses = access->run->located.site->uses;
    for (const cuw_call_frame *frame = access->run->frame; uses & CUW_USE_RETURNED && frame->call;
         frame = frame->caller)
        uses = (uses & ~(unsigned)CUW_USE_RETURNED) |
               ((const cuw_call_site *)frame->call->detail)->uses;
    return uses;
}

bool cuw_warp_access_targets(const cuw_warp_access *access, cuw_store_targets *found) {
    const cuw_execution *launch = access->run->grid->launch;
    const cuw_targets *targets = &launch->kernel->routine->code->targets;
    found->has_variables = targets->has_variables;
    for (found->count = 0; found->count < targets->count; found->count++)
        memcpy(&found->pointers[found->count],
               (const uint64_t *)launch->parameters + targets->words[found->count],
               sizeof(uint64_t));
    return !targets->are_unknown;
}

/* Fills in the rest of `access` from the warp's latest located access. */
CUW_INLINE void describe(cuw_running *run, cuw_warp_access *access) {
    const cuw_located *located = &run->located;
    access->site = &located->site->site;
    access->site_index = located->site->window;
    access->path = run->frame->path;
    access->warp = run->warp->index;
    access->on_host = located->on_host;
    access->is_aligned = !access->is_part && !(access->bytes & (access->bytes - 1)) &&
                         access->bytes <= located->site->alignment;
    access->repeats = run->shape.repeats;
    access->follows = access->bytes == located->site->alignment ? run->shape.follows : 0;
    access->is_widened = located->site->is_widened;
    access->is_alone = run->grid->worker_count == 1;
    access->addresses = located->addresses.wide;
    access->worker = run->worker;
    access->run = run;
}

CUW_INLINE void report_to_tracer(cuw_running *run, cuw_warp_access access) {
    const cuw_located *located = &run->located;
    cuw_block_trace *trace = run->warp->block->trace;
    if (!trace)
        return;
    describe(run, &access);
    uint32_t lanes = located->traced & (access.is_part ? access.lanes : UINT32_MAX);
    if ((access.lanes = located->global & lanes))
        run->grid->launch->tracer->access(trace, &access);
    access.shared_start = (uintptr_t)run->warp->block->shared;
    access.addresses = access.hosts;
    if ((access.lanes = located->shared & lanes))
        run->grid->launch->tracer->access(trace, &access);
}

__attribute__((noinline)) static void find_reader(cuw_running *run, cuw_cached_window *cached,
                                                  uint32_t lanes) {
    cuw_block_trace *trace = run->warp->block->trace;
    cuw_warp_access access = {.bytes = cached->site->alignment, .lanes = lanes};
    describe(run, &access);
    cuw_trace_pending_reads(run->grid, cached);
    cached->reads.path = run->frame->path;
    cached->reads.reader =
        trace && cached->window.bytes
            ? run->grid->launch->tracer->find_reader(trace, &access, &cached->window)
            : 0;
    cached->may_be_written = !cached->reads.reader;
}

bool cuw_trace_reads(cuw_running *run, cuw_cached_window *cached, uint32_t lanes) {
    enum { MOST_ROWS = 8 };
    unsigned bytes = cached->site->alignment;
    if (!cached->reads.reader || cached->reads.path != run->frame->path)
        find_reader(run, cached, lanes);
    if (cached->may_be_written)
        return false;
    const uint64_t *addresses = run->located.addresses.wide;
    uint32_t joined = (run->shape.follows | run->shape.repeats) & lanes, starts = lanes & ~joined;
    cuw_tracer *tracer = run->grid->launch->tracer;
    cuw_reader reader = cuw_reader_of(run->grid, cached);
    if (cuw_count_lanes(starts) > MOST_ROWS) {
        tracer->add_lanes(tracer, reader, addresses, lanes & ~run->shape.repeats, bytes);
        return true;
    }
    cuw_rows rows = {addresses, lanes, joined, bytes};
    cuw_row row = cuw_rows_take(&rows);
    for (; rows.lanes; row = cuw_rows_take(&rows))
        tracer->add_range(tracer, reader, row.from, row.to);
    cuw_trace_pending_reads(run->grid, cached);
    cached->reads.from = row.from;
    cached->reads.to = row.to;
    return true;
}

void cuw_trace_access(cuw_running *run, const uint64_t *hosts, unsigned bytes) {
    report_to_tracer(run, (cuw_warp_access){.bytes = bytes, .hosts = hosts});
}

/* The op's number holds the element's offset in its low 16 bits, and the element's size above
 * them. */
static const cuw_op *trace_store(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    report_to_tracer(run, (cuw_warp_access){.bytes = op->number >> 16,
                                            .hosts = cuw_input(run, op, 0)->wide,
                                            .offset = op->number & UINT16_MAX,
                                            .values = cuw_input(run, op, 1)});
    return op + 1;
}

void cuw_add_store_trace(cuw_decoder *in, cuw_val hosts, cuw_val value, unsigned offset,
                         unsigned bytes) {
    if (cuw_watches(in, CUW_TRACES) && in->traces_stores)
        cuw_add_op(in, (cuw_op){.step = trace_store,
                                .inputs = {hosts, value},
                                .number = offset | bytes << 16});
}

static const cuw_op *trace_swap(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    CUW_EACH_LANE (lane, run->lanes) {
        uint32_t difference = cuw_input(run, op, 1)->narrow[lane];
        if (!difference)
            continue;
        unsigned first = (unsigned)__builtin_ctz(difference) / 8,
                 end = 4 - (unsigned)__builtin_clz(difference) / 8;
        report_to_tracer(run, (cuw_warp_access){.bytes = end - first,
                                                .lanes = 1U << lane,
                                                .is_part = true,
                                                .hosts = cuw_input(run, op, 0)->wide,
                                                .offset = first});
    }
    return op + 1;
}

void cuw_add_swap_trace(cuw_decoder *in, cuw_val hosts, cuw_val difference) {
    if (cuw_watches(in, CUW_TRACES) && in->traces_stores)
        cuw_add_op(in, (cuw_op){.step = trace_swap, .inputs = {hosts, difference}});
}

/* The op's number holds the event in its low 16 bits, and the queue above them. */
static const cuw_op *trace_copies(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    cuw_block_trace *trace = run->warp->block->trace;
    (void)result;
    CUW_EACH_LANE (lane, trace ? run->lanes : 0)
        run->grid->launch->tracer->copies(
            trace, run->warp->index * CUW_LANES + lane, op->number & UINT16_MAX, op->number >> 16,
            (uint32_t)(cuw_input(run, op, 0)->wide[lane] % CUW_SHARED_STRIDE));
    return op + 1;
}

void cuw_add_copy_trace(cuw_decoder *in, cuw_copy_event event, cuw_ptx_copy_queue queue,
                        cuw_val operand) {
    if (cuw_watches(in, CUW_TRACES))
        cuw_add_op(
            in, (cuw_op){.step = trace_copies, .inputs = {operand}, .number = event | queue << 16});
}

/* After a fence, the threads that spin run first. Otherwise a thread that has passed a barrier
 * built from a flag could arrive at the next such barrier before the spinning threads have read the
 * flag. They would then acquire the later value, and seem to be ordered after all that the thread
 * did between the two barriers. */
static const cuw_op *trace_fence(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    cuw_thread_block *block = run->warp->block;
    (void)result;
    if (!block->trace)
        return op + 1;
    run->grid->launch->tracer->fence(block->trace, run->warp->index, run->lanes, op->number);
    if (op->number != CUW_PTX_BLOCK_SCOPE && !block->has_given_way && cuw_await_turn(run->worker) &&
        run->grid->has_parked)
        block->should_park = block->has_given_way = true;
    if (!block->should_park && !block->has_spun)
        return op + 1;
    /* The warp's other ready groups yield too, because libraries rely on the lanes reconverging. */
    for (cuw_group *group = run->warp->groups; group < run->warp->groups + run->warp->group_count;
         group++)
        group->state = group->state == CUW_READY ? CUW_YIELDED : group->state;
    return cuw_suspend(run, op, CUW_YIELDED);
}

void cuw_add_fence_trace(cuw_decoder *in) {
    if (cuw_watches(in, CUW_TRACES))
        cuw_add_op(in, (cuw_op){.step = trace_fence,
                                .ends_basic_block = true,
                                .number = cuw_ptx_scope_of(in->statement)});
}
