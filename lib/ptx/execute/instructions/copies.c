/* Asynchronous copies. They are carried out at once, and only the race checker is told of the waits
 * for them. */
#include "ptx/execute/instructions/atomics.h"

static const cuw_op *locate_sized(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    CUW_EACH_LANE (lane, run->lanes) {
        unsigned bytes = cuw_input(run, op, 2)->narrow[lane];
        hosts->wide[lane] = bytes ? (uintptr_t)cuw_locate_lane(
                                        run, op->detail, lane, cuw_input(run, op, 0)->wide[lane],
                                        cuw_input(run, op, 1)->wide[lane], bytes)
                                  : 0;
        cuw_watch_lane(run, op->detail, lane, cuw_input(run, op, 0)->wide[lane],
                       (void *)hosts->wide[lane], bytes);
    }
    return run->grid->stop ? NULL : op + 1;
}

/* The third input holds the number of bytes to write in its low word, and the number to read in its
 * high word. The bytes that are not read are written as zeroes. */
static const cuw_op *copy_lanes(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    CUW_EACH_LANE (lane, run->lanes) {
        char *to = (char *)cuw_input(run, op, 0)->wide[lane];
        const char *from = (const char *)cuw_input(run, op, 1)->wide[lane];
        uint64_t sizes = cuw_input(run, op, 2)->wide[lane];
        size_t bytes = (uint32_t)sizes, given = from ? cuw_min(sizes >> 32, bytes) : 0;
        if (to && given)
            memmove(to, from, given);
        if (to)
            memset(to + given, 0, bytes - given);
        if (to && cuw_grid_watches(run->grid, CUW_HAS_SHADOW)) {
            run->warp->block->defined_arrays = 0;
            cuw_shadow_set((uintptr_t)to, bytes, false);
            if (!run->located.on_host)
                cuw_shadow_copy((uintptr_t)to, (uintptr_t)from, given);
        }
    }
    return op + 1;
}

static cuw_val bytes_of(cuw_decoder *in, const cuw_ptx_access *access) {
    if (!access->actual)
        return K32(access->bytes);
    bool cancels = access->actual->symbol && !access->actual->symbol->bytes;
    return cancels ? OP(SELECT, K32(0), K32(access->bytes), cuw_read(in, access->actual, CUW_PRED))
                   : cuw_read(in, access->actual, CUW_U32);
}

static cuw_ptx_copy_queue queue_of(const cuw_ptx_statement *copy) {
    return !cuw_ptx_has(copy, " bulk ")                          ? CUW_PTX_SMALL_COPIES
           : cuw_ptx_has(copy, " mbarrier::complete_tx::bytes ") ? CUW_PTX_BULK_BARRIER
                                                                 : CUW_PTX_BULK_GROUPS;
}

/* Attaches the thread's copies so far to the mbarrier whose address is the operand at that
 * position. */
static void add_barrier(cuw_decoder *in, int position, cuw_val arrivals, cuw_val bytes) {
    cuw_ptx_space space = position ? CUW_PTX_SHARED : cuw_ptx_space_of(in->statement);
    cuw_add_copy_trace(in, CUW_COPIES_ATTACHED, queue_of(in->statement),
                       cuw_generic_address(in, cuw_operand(in, position), space));
    cuw_add_arrival(in, position, space, arrivals, bytes);
}

static cuw_val locate_end(cuw_decoder *in, const cuw_ptx_access *access, cuw_val bytes) {
    cuw_val pointer;
    cuw_memory_site *site = cuw_add_site_with_origin(in, access, &pointer);
    site->site.copy_queue = queue_of(in->statement);
    return cuw_add_step(in, true,
                        (cuw_op){.step = locate_sized,
                                 .inputs = {cuw_generic_address(in, access->address, access->space),
                                            pointer, bytes},
                                 .flow = CUW_FLOW_ADDRESSES,
                                 .detail = site});
}

static void lower_transfer(cuw_decoder *in) {
    cuw_ptx_access ends[2];
    int count = cuw_ptx_accesses(in->statement, ends);
    if (!cuw_require(in, count))
        return;
    cuw_val written = bytes_of(in, &ends[0]), read = count > 1 ? bytes_of(in, &ends[1]) : K32(0);
    cuw_val from = count > 1 ? locate_end(in, &ends[1], read) : K64(0),
            to = locate_end(in, &ends[0], written);
    cuw_add_op(in, (cuw_op){.step = copy_lanes, .inputs = {to, from, OP(JOIN, written, read)}});
    if (cuw_take(in, " mbarrier::complete_tx::bytes "))
        add_barrier(in, 3, K32(0), OP(SUBTRACT, K32(0), written));
}

static void lower_copy(cuw_decoder *in) {
    enum { COMMIT = 1, WAIT, WAIT_FOR_ALL };
    cuw_require(in, cuw_take(in, " async "));
    cuw_take_all(in, " bulk bulk_group ca cg read b64 L2 L2::cache_hint L2::64B L2::128B "
                     "L2::256B" CUW_SPACE_MODIFIERS);
    int control = cuw_take(in, " commit_group wait_group wait_all prefetch ");
    if (control == COMMIT || control == WAIT_FOR_ALL)
        cuw_add_copy_trace(in, CUW_COPIES_COMMITTED, queue_of(in->statement), K64(0));
    if (control == WAIT || control == WAIT_FOR_ALL)
        cuw_add_copy_trace(in, CUW_COPIES_AWAITED, queue_of(in->statement),
                           control == WAIT ? cuw_source(in, 0, CUW_U64) : K64(0));
    if (cuw_take(in, " mbarrier ") && cuw_take(in, " arrive "))
        add_barrier(in, 0, K32(cuw_take(in, " noinc ")), K32(0));
    else if (!control)
        lower_transfer(in);
    in->positions_used = CUW_PTX_MAX_OPERANDS;
}

const cuw_lowering_row cuw_copy_rows[] = {{" cp ", lower_copy}, {0}};
