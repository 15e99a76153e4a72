/* Loads, stores and fences. */
#include "ptx/execute/memory/memory.h"
#include <stdatomic.h>

#define CACHE_HINTS                                                                             \
    " weak nc ca cs lu wb L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last " \
    "L1::no_allocate "                                                                          \
    "L2::evict_normal L2::evict_first L2::evict_last L2::64B L2::128B L2::256B "

typedef struct {
    cuw_ptx_access access;
    cuw_scalar_type type;
    unsigned count;
    bool is_strong; /* The access is atomic or volatile, so threads may synchronise through it. */
} transfer;

static transfer read_transfer(cuw_decoder *in, bool stores) {
    transfer how = {.count = 1U << cuw_take(in, " v2 v4 "),
                    .is_strong = cuw_ptx_strength_of(in->statement)};
    cuw_take(in, " volatile relaxed acquire release cg cv wt ");
    cuw_take_all(in, CACHE_HINTS CUW_SCOPE_MODIFIERS CUW_SPACE_MODIFIERS);
    if (cuw_take(in, " L2::cache_hint "))
        cuw_operand(in, 2);
    how.type = cuw_take_type(in);
    unsigned bytes = how.count * how.type.bits / 8;
    how.access =
        (cuw_ptx_access){cuw_operand(in, !stores),
                         cuw_ptx_space_of(in->statement),
                         stores ? CUW_PTX_WRITES : CUW_PTX_READS,
                         bytes,
                         bytes,
                         .is_atomic = cuw_ptx_has(in->statement, " relaxed acquire release ")};
    cuw_require(in, cuw_operands_at(in, stores) == (int)how.count &&
                        how.access.address->in_address && !how.type.is_pair &&
                        how.type.kind != CUW_PREDICATE);
    return how;
}

void cuw_add_loads(cuw_decoder *in, cuw_val hosts, cuw_vector vector) {
    cuw_scalar_type type = vector.type;
    int form =
        type.bits >= 32 ? 4 + (type.bits == 64) : 2 * (type.bits == 16) + (type.kind == CUW_SIGNED);
    for (unsigned i = 0; i < vector.count; i++)
        cuw_write(in, cuw_operand(in, 0) + i, OP(LOAD_U8 + form, hosts, K32(i * type.bits / 8)),
                  type);
}

void cuw_add_stores(cuw_decoder *in, cuw_val hosts, cuw_vector vector) {
    unsigned bytes = vector.type.bits / 8;
    for (unsigned i = 0; i < vector.count; i++) {
        cuw_val value = cuw_read(in, cuw_operand(in, 1) + i, vector.type);
        cuw_add_store_trace(in, hosts, value, i * bytes, bytes);
        cuw_add_op(in, (cuw_op){in->lanes->stores[__builtin_ctz(bytes)],
                                .inputs = {hosts, value, K32(i * bytes)}, .flow = CUW_FLOW_STORES,
                                .number = bytes});
    }
}

static const cuw_op *load_argument(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    uint64_t value;
    memcpy(&value, (const char *)run->grid->launch->parameters + op->number, sizeof value);
    run->grid->lanes->broadcast[op->is_wide](result, value);
    return op + 1;
}

static void load_arguments(cuw_decoder *in, const transfer *how) {
    const cuw_ptx_operand *address = how->access.address;
    uint32_t offset =
        cuw_definition_of(in->routine->unit, address->symbol).place + (uint32_t)address->value;
    for (unsigned i = 0; i < how->count; i++) {
        cuw_val value = cuw_add_step(in, how->type.bits == 64,
                                     (cuw_op){.step = load_argument,
                                              .is_invariant = true,
                                              .number = offset + i * how->type.bits / 8});
        cuw_write(in, cuw_operand(in, 0) + i, cuw_extend(in, value, how->type), how->type);
    }
}

static const cuw_op *fence(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)run, (void)result;
    atomic_thread_fence(memory_order_seq_cst);
    return op + 1;
}

/* Adds a host fence if the instruction has the modifier. Only the host and other launches can see
 * its effect, since the blocks of this launch take turns. */
static void fence_if(cuw_decoder *in, const char *modifier) {
    if (cuw_ptx_has(in->statement, modifier))
        cuw_add_op(in, (cuw_op){.step = fence});
}

static void lower_load(cuw_decoder *in) {
    transfer how = read_transfer(in, false);
    const cuw_ptx_operand *address = how.access.address;
    if (in->is_unsupported)
        return;
    if (address->kind == CUW_PTX_VARIABLE && address->symbol->parameter &&
        in->routine->function->is_kernel && address->symbol->space == CUW_PTX_PARAM &&
        cuw_origins_is_statically_safe(&in->origins, &how.access)) {
        load_arguments(in, &how);
        return;
    }
    cuw_val hosts = cuw_locate_access(in, &how.access);
    cuw_add_loads(in, hosts, (cuw_vector){how.count, how.type});
    fence_if(in, " acquire ");
    if (how.is_strong && cuw_operand(in, 0)->kind == CUW_PTX_REGISTER)
        cuw_add_poll(in, cuw_register(in, cuw_operand(in, 0)), hosts);
}

static void lower_store(cuw_decoder *in) {
    transfer how = read_transfer(in, true);
    if (in->is_unsupported)
        return;
    if (cuw_ptx_has(in->statement, " release "))
        cuw_add_fence_trace(in);
    cuw_val hosts = cuw_locate_access(in, &how.access);
    fence_if(in, " release ");
    cuw_add_stores(in, hosts, (cuw_vector){how.count, how.type});
}

static void ignore(cuw_decoder *in) {
    in->modifier_count = 0;
    in->positions_used = CUW_PTX_MAX_OPERANDS;
}

static void lower_fence(cuw_decoder *in) {
    ignore(in);
    if (!cuw_ptx_has(in->statement, " proxy "))
        cuw_add_fence_trace(in);
    if (!cuw_ptx_has(in->statement, " cta proxy "))
        cuw_add_op(in, (cuw_op){.step = fence});
}

static void lower_policy(cuw_decoder *in) {
    ignore(in);
    cuw_set_result(in, K64(0), CUW_U64);
}

/* griddepcontrol is ignored, because a launch begins only when the one before it has ended. */
const cuw_lowering_row cuw_load_rows[] = {
    {" ld ldu ", lower_load},
    {" st ", lower_store},
    {" membar fence ", lower_fence},
    {" prefetch prefetchu applypriority discard griddepcontrol pmevent ", ignore},
    {" createpolicy ", lower_policy},
    {0}};
