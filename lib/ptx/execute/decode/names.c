/* Lowers the operands that name a special register, a variable or a function. */
#include "ptx/execute/decode/decoder.h"

static const cuw_op *broadcast_result(cuw_running *run, const cuw_op *op, cuw_slot *result,
                                      uint64_t value) {
    run->grid->lanes->broadcast[op->is_wide](result, value);
    return op + 1;
}

static const cuw_op *thread_index(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    memcpy(result->narrow, run->grid->thread_indices[run->warp->index][op->number].narrow,
           sizeof result->narrow);
    return op + 1;
}

static const cuw_op *lane_index(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)run;
    for (uint32_t lane = 0; lane < CUW_LANES; lane++)
        result->narrow[lane] = lane;
    return op + 1;
}

#define UNIFORM_NAMES                                                                             \
    " %ctaid.x %ctaid.y %ctaid.z %ntid.x %ntid.y %ntid.z %nctaid.x %nctaid.y %nctaid.z %warpid "  \
    "%smid "                                                                                      \
    "%gridid %dynamic_smem_size %total_smem_size %envreg1 %envreg2 %clock %clock64 %globaltimer " \
    "%globaltimer_lo "
enum {
    CTAID = 1,
    NTID = 4,
    NCTAID = 7,
    WARPID = 10,
    SMID,
    GRIDID,
    DYNAMIC_SMEM,
    TOTAL_SMEM,
    ENVREG1,
    ENVREG2
};
enum { PROCESSORS = 132 };

/* The clock advances only by a fixed step at each reading, and by sleeps, so that every run sees
 * the same times. */
static uint64_t read_clock(cuw_thread_block *block) {
    enum { CYCLES_TO_A_READING = 256 };
    return block->clock += CYCLES_TO_A_READING;
}

static uint64_t uniform_value(const cuw_running *run, unsigned which) {
    const cuw_execution *launch = run->grid->launch;
    cuw_thread_block *block = run->warp->block;
    if (which < WARPID)
        return (which < NTID     ? block->index
                : which < NCTAID ? launch->block
                                 : launch->grid)[(which - CTAID) % 3];
    switch (which) {
    case WARPID:
        return run->warp->index;
    case SMID:
        return block->number % PROCESSORS;
    case GRIDID:
        return launch->number;
    case DYNAMIC_SMEM:
        return launch->dynamic_bytes;
    case TOTAL_SMEM:
        return run->grid->shared_bytes - CUW_RESERVED_SHARED_BYTES;
    case ENVREG1:
        return launch->grid_workspace >> 32;
    case ENVREG2:
        return (uint32_t)launch->grid_workspace;
    default:
        return read_clock(block);
    }
}

static const cuw_op *uniform(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    return broadcast_result(run, op, result, uniform_value(run, op->number));
}

#define CLUSTER_NAMES                                                                          \
    " %cluster_ctaid.x %cluster_ctaid.y %cluster_ctaid.z %cluster_nctaid.x %cluster_nctaid.y " \
    "%cluster_nctaid.z %clusterid.x %clusterid.y %clusterid.z %nclusterid.x %nclusterid.y "    \
    "%nclusterid.z %cluster_ctarank %cluster_nctarank %is_explicit_cluster "

/* In a launch that has no clusters, each block is a cluster by itself. */
static const cuw_op *cluster_value(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    const cuw_execution *launch = run->grid->launch;
    struct {
        uint32_t block[3], blocks[3], cluster[3], clusters[3], rank, ranks, is_explicit;
    } all = {.ranks = 1, .is_explicit = *launch->cluster ? UINT32_MAX : 0};
    uint32_t value;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t size = all.blocks[axis] = launch->cluster[axis] ? launch->cluster[axis] : 1;
        all.block[axis] = run->warp->block->index[axis] % size;
        all.cluster[axis] = run->warp->block->index[axis] / size;
        all.clusters[axis] = launch->grid[axis] / size;
        all.rank += all.block[axis] * all.ranks;
        all.ranks *= size;
    }
    /* The members are in the order of CLUSTER_NAMES. */
    memcpy(&value, (const char *)&all + op->number * sizeof value, sizeof value);
    return broadcast_result(run, op, result, value);
}

/* Returns a special register that is constant. Cooperative groups keep their scratch data at
 * %reserved_smem_offset_1. */
static cuw_val fixed_value(cuw_decoder *in, cuw_span name) {
    static const uint32_t values[] = {
        CUW_LANES, 64, PROCESSORS, 0, 0, 256, CUW_RESERVED_SHARED_BYTES, CUW_RESERVED_SHARED_BYTES};
    int place = cuw_span_index_in(
        name, " WARP_SZ %nwarpid %nsmid %reserved_smem_offset_begin %reserved_smem_offset_0 "
              "%reserved_smem_offset_1 %reserved_smem_offset_end %reserved_smem_offset_cap ");
    return K32(cuw_require(in, place) ? values[place - 1] : 0);
}

static cuw_val lane_value(cuw_decoder *in, int place) {
    enum { LANEID = 1, EQ, LT, LE, GE, GT };
    cuw_val lane = cuw_add_step(in, false, (cuw_op){.step = lane_index});
    if (place == LANEID)
        return lane;
    cuw_val mask = OP(SHIFT_LEFT,
                      K32(place == EQ                  ? 1
                          : place == LT || place == GE ? -1
                                                       : -2),
                      lane);
    return place == LT || place == LE ? OP(NOT, mask) : mask;
}

static cuw_val special_register(cuw_decoder *in, cuw_span name) {
    int place;
    if ((place = cuw_span_index_in(name, " %tid.x %tid.y %tid.z ")))
        return cuw_add_step(in, false,
                            (cuw_op){.step = thread_index, .number = (uint32_t)place - 1});
    if ((place = cuw_span_index_in(name, UNIFORM_NAMES)))
        return cuw_add_step(in, cuw_span_index_in(name, " %gridid %clock64 %globaltimer "),
                            (cuw_op){.step = uniform,
                                     .is_invariant = place >= NTID && place < WARPID,
                                     .number = (uint32_t)place});
    if ((place = cuw_span_index_in(name, CLUSTER_NAMES)))
        return cuw_add_step(in, false,
                            (cuw_op){.step = cluster_value, .number = (uint32_t)place - 1});
    if ((place = cuw_span_index_in(
             name, " %laneid %lanemask_eq %lanemask_lt %lanemask_le %lanemask_ge %lanemask_gt ")))
        return lane_value(in, place);
    return fixed_value(in, name);
}

uint64_t cuw_space_base(cuw_ptx_space space) {
    return space == CUW_PTX_SHARED || space == CUW_PTX_CLUSTER ? CUW_SHARED_WINDOW
           : space == CUW_PTX_LOCAL || space == CUW_PTX_PARAM  ? CUW_LOCAL_WINDOW
                                                               : 0;
}

static uint64_t offset_in_space(const cuw_running *run, cuw_definition variable) {
    const cuw_execution *launch = run->grid->launch;
    const cuw_ptx_symbol *symbol = variable.symbol;
    if (symbol->space == CUW_PTX_SHARED)
        return launch->packs_shared_arrays
                   ? launch->kernel->shared_addresses[variable.place] % CUW_SHARED_STRIDE
                   : launch->kernel->shared_addresses[variable.place];
    if (symbol->parameter && !run->frame->caller)
        return CUW_PARAMETERS_OFFSET + variable.place;
    return cuw_space_base(symbol->space) ? run->frame->start + variable.place
                                         : launch->variables[variable.place];
}

uint64_t cuw_variable_address(const cuw_running *run, cuw_definition variable) {
    return cuw_space_base(variable.symbol->space) + offset_in_space(run, variable);
}

static const cuw_op *variable_address(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    return broadcast_result(run, op, result,
                            offset_in_space(run, (cuw_definition){op->detail, op->number}));
}

cuw_val cuw_named_value(cuw_decoder *in, const cuw_ptx_operand *operand) {
    cuw_require(in, !in->routine->program->shares_a_device ||
                        (operand->kind != CUW_PTX_FUNCTION &&
                         !cuw_span_index_in(operand->text, " %smid %nsmid ")));
    if (operand->kind != CUW_PTX_VARIABLE && operand->kind != CUW_PTX_FUNCTION)
        return special_register(in, operand->text);
    cuw_definition found = cuw_definition_of(in->routine->unit, operand->symbol);
    if (!cuw_require(in, found.symbol) || operand->kind == CUW_PTX_FUNCTION)
        return K64(CUW_CODE_WINDOW + (uint64_t)found.place * CUW_CODE_UNIT);
    return cuw_add_step(
        in, found.symbol->space != CUW_PTX_SHARED,
        (cuw_op){.step = variable_address,
                 .is_invariant = cuw_space_base(found.symbol->space) != CUW_LOCAL_WINDOW,
                 .number = found.place,
                 .detail = found.symbol});
}
