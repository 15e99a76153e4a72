/* Tells the tracer of accesses and fences. */
#include "ptx/execute/memory.h"

cuw_thread_access cuw_warp_access_of(const cuw_warp_access *access, uint32_t lane) {
    return cuw_located_access(access->run, lane);
}

bool cuw_warp_access_targets(const cuw_warp_access *access, uint64_t values[CUW_MOST_TARGETS],
                             size_t *count) {
    const cuw_execution *launch = access->run->grid->launch;
    const cuw_targets *targets = &launch->kernel->routine->code->targets;
    for (*count = 0; *count < targets->count; ++*count)
        memcpy(&values[*count], (const uint64_t *)launch->parameters + targets->words[*count],
               sizeof *values);
    return !targets->are_unknown;
}

static inline __attribute__((always_inline)) void tell(cuw_running *run, cuw_warp_access access) {
    const cuw_located *located = &run->located;
    cuw_block_trace *trace = run->warp->block->trace;
    if (!trace)
        return;
    access.site = &located->site->site;
    access.path = run->frame->path;
    access.warp = run->warp->index;
    access.on_host = located->on_host;
    access.is_seen = located->site->is_seen;
    access.is_aligned =
        !(access.bytes & (access.bytes - 1)) && access.bytes <= located->site->alignment;
    access.repeats = located->repeats;
    access.follows = access.bytes == located->site->alignment ? located->follows : 0;
    access.is_widened = located->site->is_widened;
    access.worker = run->worker;
    access.run = run;
    if ((access.lanes = located->global))
        run->grid->launch->tracer->access(trace, &access);
    access.shared_start = CUW_SHARED_WINDOW;
    if ((access.lanes = located->shared))
        run->grid->launch->tracer->access(trace, &access);
}

void cuw_trace_access(cuw_running *run, const uint64_t *hosts, unsigned bytes) {
    tell(run,
         (cuw_warp_access){.bytes = bytes, .addresses = run->located.addresses, .hosts = hosts});
}

/* The number is the element's offset, and above it its size. */
static const cuw_op *trace_store(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    tell(run, (cuw_warp_access){.bytes = op->number >> 16,
                                .addresses = run->located.addresses = cuw_input(run, op, 0)->wide,
                                .hosts = cuw_input(run, op, 1)->wide,
                                .offset = op->number & UINT16_MAX,
                                .values = cuw_input(run, op, 2)});
    return op + 1;
}

void cuw_add_store_trace(cuw_decoder *in, cuw_val hosts, cuw_val value, unsigned offset,
                         unsigned bytes) {
    if (cuw_watches(in, CUW_TRACES) && in->traced_address)
        cuw_add_op(in, (cuw_op){.step = trace_store,
                                .inputs = {in->traced_address, hosts, value},
                                .number = offset | bytes << 16});
}

/* Threads that spin run first. Else one that has passed a barrier made of a flag could arrive at
 * the next before they have seen it, and they would seem to follow all that it did between the two.
 */
static const cuw_op *trace_fence(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    cuw_thread_block *block = run->warp->block;
    (void)result;
    if (!block->trace)
        return op + 1;
    run->grid->launch->tracer->fence(block->trace, run->warp->index, run->lanes, op->number);
    if (op->number != CUW_PTX_BLOCK_SCOPE && !block->has_given_way && cuw_await_turn(run->worker) &&
        run->grid->has_parked)
        block->gives_way = block->has_given_way = true;
    if (!block->gives_way && !block->has_spun)
        return op + 1;
    /* Its other lanes stay behind too, since libraries count on their meeting again. */
    for (cuw_group *group = run->warp->groups; group < run->warp->groups + run->warp->group_count;
         group++)
        group->state = group->state == CUW_READY ? CUW_YIELDED : group->state;
    return cuw_suspend(run, op, CUW_YIELDED);
}

void cuw_add_fence_trace(cuw_decoder *in) {
    if (cuw_watches(in, CUW_TRACES))
        cuw_add_op(in, (cuw_op){.step = trace_fence,
                                .ends_stretch = true,
                                .number = cuw_ptx_scope_of(in->statement)});
}
