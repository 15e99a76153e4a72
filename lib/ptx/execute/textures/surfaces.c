/* Loads from surface objects, and stores to them. One op turns the coordinates into addresses, and
 * the access is then an ordinary one to global memory. */
#include "ptx/execute/memory/undefined.h"
#include "ptx/execute/textures/objects.h"

typedef struct {
    cuw_geometry geometry;
    enum { TRAPS = 1, CLAMPS, GIVES_ZERO } boundary;
    bool stores;
    unsigned bytes;
} surface_access;

static uint64_t stop_outside(cuw_running *run, const cuw_op *op, uint32_t lane,
                             const cuw_texture *surface, const int64_t at[3]) {
    const surface_access *how = op->detail;
    run->lanes = 1U << lane;
    cuw_stop_kernel(run, op, CUW_STOP_ACCESS,
                    "%s %u byte%s at (%d,%d,%d), outside a surface of %zu bytes by %zu by %zu; the "
                    "x coordinate of a surface counts bytes",
                    how->stores ? "writes" : "reads", how->bytes, how->bytes > 1 ? "s" : "",
                    (int)at[0], (int)at[1], (int)at[2], surface->width * cuw_texel_bytes(surface),
                    cuw_texture_rows_in_layer(surface), cuw_max(surface->depth, 1));
    return 0;
}

/* Returns 0 if the access is to be skipped, or if it has stopped the kernel. */
static uint64_t address_of(cuw_running *run, const cuw_op *op, uint32_t lane,
                           const cuw_texture *surface) {
    const surface_access *how = op->detail;
    uint64_t first = cuw_input(run, op, 1)->wide[lane], second = cuw_input(run, op, 2)->wide[lane];
    /* A layer index is unsigned, so a negative one is clamped to the last layer. */
    int64_t at[] = {(int32_t)first, (int32_t)(first >> 32),
                    how->geometry.is_layered ? (int64_t)(second >> 32) : (int32_t)second};
    size_t row_bytes = surface->width * cuw_texel_bytes(surface);
    int64_t last[] = {(int64_t)cuw_round_down(row_bytes, how->bytes) - how->bytes,
                      (int64_t)cuw_texture_rows_in_layer(surface) - 1,
                      (int64_t)cuw_max(surface->depth, 1) - 1};
    for (int axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis])
            continue;
        if (how->boundary == TRAPS)
            return stop_outside(run, op, lane, surface, at);
        if (how->boundary == GIVES_ZERO || last[axis] < 0)
            return 0;
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    size_t row = cuw_row_offset(surface, (size_t)at[1], (size_t)at[2]);
    if (row % how->bytes) {
        run->lanes = 1U << lane;
        cuw_stop_kernel(run, op, CUW_STOP_UNSUPPORTED,
                        "uses %u bytes at once in a surface whose rows have %zu, which --cpu does "
                        "not provide",
                        how->bytes, row_bytes);
        return 0;
    }
    return surface->address + row + (size_t)at[0];
}

static const cuw_op *find_addresses(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    const surface_access *how = op->detail;
    cuw_known_object known = {0};
    CUW_EACH_LANE (lane, run->lanes) {
        for (int i = 1; i < 3 && run->warp->follows_undefined; i++) {
            cuw_undefined coordinates = cuw_undefined_input(run, op, i, lane);
            if (coordinates.bits)
                cuw_undefined_report_use(run, op, lane, CUW_MAKES_ADDRESS, coordinates.origin);
        }
        if (!cuw_object_find(run, op, lane, true, &how->geometry, &known))
            return NULL;
        result->wide[lane] = address_of(run, op, lane, &known.texture);
        if (run->grid->stop)
            return NULL;
    }
    return op + 1;
}

/* Lanes that have no address go on to the next instruction, and a load gives them zeroes. */
static void skip_lanes_outside(cuw_decoder *in, cuw_val addresses, int result_count,
                               cuw_scalar_type type) {
    for (int i = 0; i < result_count; i++)
        cuw_write(in, cuw_operand(in, 0) + i, cuw_constant(in, 0, type.bits == 64), type);
    cuw_add_op(
        in, (cuw_op){.step = cuw_jump_if,
                     .inputs = {OP(EQUAL, addresses, K64(0))},
                     .ends_basic_block = true,
                     .number = (uint32_t)(in->statement - in->routine->function->statements) + 1});
}

static void lower_access(cuw_decoder *in) {
    surface_access how = {cuw_take_geometry(in), cuw_take(in, " trap clamp zero "),
                          cuw_ptx_is(in->statement, " sust ")};
    cuw_vector values = {.count = 1U << cuw_take(in, " v2 v4 "), cuw_take_type(in)};
    cuw_op op = {.step = find_addresses, .flow = CUW_FLOW_ADDRESSES};
    how.bytes = values.count * values.type.bits / 8;
    cuw_take(in, " ca cg cs cv wb wt ");
    cuw_read_object_place(in, !how.stores, how.geometry, CUW_U32, op.inputs);
    if (!cuw_require(in, cuw_take(in, " b ") && how.boundary && !how.geometry.is_cubemap &&
                             values.type.kind == CUW_BITS &&
                             cuw_operands_at(in, how.stores) == (int)values.count))
        return;
    op.detail = cuw_keep_copy(in, &how, sizeof how);
    cuw_val addresses = cuw_add_step(in, true, op);
    if (how.boundary != TRAPS)
        skip_lanes_outside(in, addresses, how.stores ? 0 : (int)values.count, values.type);
    cuw_memory_site *site =
        cuw_add_site(in, how.stores ? CUW_PTX_WRITES : CUW_PTX_READS, how.bytes, how.bytes);
    site->is_traced &= !how.stores;
    in->targets.are_unknown |= how.stores;
    in->traces_stores = true;
    (how.stores ? cuw_add_stores : cuw_add_loads)(in, cuw_add_locate(in, site, addresses, 0),
                                                  values);
    in->ops[in->op_count - 1].ends_basic_block = how.boundary != TRAPS;
}

const cuw_lowering_row cuw_surface_rows[] = {{" suld sust ", lower_access}, {0}};
