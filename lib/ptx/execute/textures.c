/* Fetches from texture objects over linear memory. */
#include "ptx/execute/memory.h"
#include "ptx/execute/scalars.h"
#include "ptx/execute/undefined.h"

typedef struct {
    const cuw_memory_site *site;
    int dimensions;
    bool has_float_coordinates;
    unsigned channel;
} fetch;

/* False if the texel lies outside, and reads as zero. */
static bool find_texel(const fetch *how, const cuw_texture *texture, uint64_t coordinates,
                       uint64_t *offset) {
    *offset = 0;
    for (int axis = 0; axis < how->dimensions; axis++, coordinates >>= 32) {
        double at = how->has_float_coordinates
                        ? floorf((cuw_float_bits){(uint32_t)coordinates}.value)
                        : (double)(int32_t)coordinates;
        double last = (double)(axis ? texture->height : texture->width) - 1;
        if (!(at >= 0 && at <= last) &&
            (!texture->height || texture->address_modes[axis] == CUW_ADDRESS_BORDER))
            return false;
        *offset += (uint64_t)fmin(fmax(at, 0), last) *
                   (axis ? texture->pitch : (size_t)texture->channels * texture->channel_bytes);
    }
    return true;
}

static uint32_t channel_value(const cuw_texture *texture, const void *host) {
    unsigned spare = 32 - 8 * texture->channel_bytes;
    bool is_signed = texture->kind == CUW_TEXEL_SIGNED;
    uint32_t bits = 0;
    memcpy(&bits, host, texture->channel_bytes);
    if (texture->kind == CUW_TEXEL_FLOAT)
        return spare ? (cuw_float_bits){.value = (float)half_value(bits, false)}.bits : bits;
    int32_t value = is_signed ? (int32_t)(bits << spare) >> spare : (int32_t)bits;
    float fraction = fmaxf((float)value / (float)(UINT32_MAX >> (spare + is_signed)), -1);
    return texture->reads_fractions ? (cuw_float_bits){.value = fraction}.bits : (uint32_t)value;
}

static uint32_t read_channel(cuw_running *run, const cuw_op *op, uint32_t lane,
                             const cuw_texture *texture, uint64_t address) {
    const cuw_memory_site *site = ((const fetch *)op->detail)->site;
    const void *host =
        cuw_locate_lane(run, site, lane, address, texture->address, texture->channel_bytes);
    cuw_slot hosts;
    hosts.wide[lane] = (uintptr_t)host;
    cuw_watch_lane(run, site, lane, address, host, texture->channel_bytes);
    if (cuw_grid_watches(run->grid, CUW_FOLLOWS_UNDEFINED))
        cuw_undefined_access(run, hosts.wide, texture->channel_bytes);
    if (run->warp->follows_undefined)
        cuw_undefined_set_result(
            run, op, lane, cuw_undefined_load(run, lane, (uintptr_t)host, texture->channel_bytes));
    return host ? channel_value(texture, host) : 0;
}

static const cuw_op *fetch_channel(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    const fetch *how = op->detail;
    cuw_texture texture = {0};
    uint64_t known = 0, offset;
    CUW_EACH_LANE (lane, run->lanes) {
        uint64_t handle = cuw_input(run, op, 0)->wide[lane];
        if ((!known || handle != known) &&
            !run->grid->launch->services->find_texture(known = handle, false, &texture)) {
            run->lanes = 1U << lane;
            return cuw_stop_kernel(
                run, op, CUW_STOP_TRAP,
                "reads through a texture object that does not exist, or has been destroyed");
        }
        bool exists = how->channel < texture.channels &&
                      find_texel(how, &texture, cuw_input(run, op, 1)->wide[lane], &offset);
        result->narrow[lane] = exists
                                   ? read_channel(run, op, lane, &texture,
                                                  texture.address + offset +
                                                      (size_t)how->channel * texture.channel_bytes)
                                   : 0;
    }
    return run->grid->stop ? NULL : op + 1;
}

static void lower_fetch(cuw_decoder *in) {
    fetch how = {.dimensions = cuw_take(in, " 1d 2d ")};
    cuw_scalar_type texel = cuw_take_type(in), coordinate = cuw_take_type(in);
    const cuw_ptx_operand *results = cuw_operand(in, 0), *address = cuw_operand(in, 1);
    if (!cuw_require(in, how.dimensions && cuw_take(in, " v4 ") && texel.bits == 32 &&
                             cuw_operands_at(in, 0) == 4 &&
                             cuw_operands_at(in, 1) > how.dimensions &&
                             address->kind == CUW_PTX_REGISTER))
        return;
    cuw_val handle = OP(COPY, cuw_read(in, address, CUW_U64));
    cuw_val at = OP(JOIN, cuw_read(in, address + 1, coordinate),
                    how.dimensions > 1 ? cuw_read(in, address + 2, coordinate) : K32(0));
    cuw_memory_site *site = cuw_add_site(in, CUW_PTX_READS, 1, 1);
    site->has_pointer = true;
    how.site = site;
    how.has_float_coordinates = coordinate.kind == CUW_IEEE;
    for (; how.channel < 4; how.channel++)
        if (results[how.channel].kind == CUW_PTX_REGISTER && in->is_read[results[how.channel].reg])
            cuw_write(in, &results[how.channel],
                      cuw_add_step(in, false,
                                   (cuw_op){.step = fetch_channel,
                                            .inputs = {handle, at},
                                            .detail = cuw_keep_copy(in, &how, sizeof how)}),
                      texel);
}

const cuw_lowering_row cuw_texture_rows[] = {{" tex ", lower_fetch}, {0}};
