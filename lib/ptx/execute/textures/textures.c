/* Fetches from texture objects. Each channel of a result is an op of its own, so that a channel
 * which the kernel does not use is not read. */
#include "ptx/execute/memory/not_finite.h"
#include "ptx/execute/textures/objects.h"

typedef struct {
    const cuw_memory_site *site;
    /* The request, without the coordinates, which differ for each lane. */
    cuw_texture_request request;
    unsigned channel;
    int corner; /* The texel that a gather takes this result from. */
} fetch;

/* Reads one channel of a texel. Also sets `*undefined` to the channel's shadow, unless an earlier
 * texel has set it. */
static uint32_t read_stored(cuw_running *run, const fetch *how, uint32_t lane,
                            const cuw_texture *texture, size_t offset, cuw_undefined *undefined) {
    unsigned bytes = texture->channel_bytes;
    uint64_t address = texture->address + offset + (size_t)how->channel * bytes;
    const void *host = cuw_locate_lane(run, how->site, lane, address, texture->address, bytes);
    uint32_t bits = 0;
    cuw_slot hosts;
    hosts.wide[lane] = (uintptr_t)host;
    cuw_watch_lane(run, how->site, lane, address, host, bytes);
    if (run->located.shadowed)
        cuw_undefined_access(run, hosts.wide, bytes);
    if (run->warp->follows_undefined && !undefined->bits)
        *undefined = cuw_undefined_load(run, lane, (uintptr_t)host, bytes);
    if (host)
        memcpy(&bits, host, bytes);
    return bits;
}

static void find_footprint(const cuw_running *run, const cuw_op *op, uint32_t lane,
                           const cuw_texture *texture, cuw_footprint *footprint) {
    const fetch *how = op->detail;
    cuw_texture_request request = how->request;
    uint64_t first = cuw_input(run, op, 1)->wide[lane], second = cuw_input(run, op, 2)->wide[lane];
    request.coordinates[0] = (uint32_t)first;
    request.coordinates[1] = (uint32_t)(first >> 32);
    request.coordinates[2] = (uint32_t)second;
    request.layer = (uint32_t)(second >> 32);
    cuw_footprint_find(texture, &request, footprint);
    if (request.gathers) {
        footprint->texels[0] = footprint->texels[how->corner];
        footprint->texels[0].weight = CUW_WHOLE_WEIGHT;
        footprint->count = 1;
    }
}

static uint32_t fetch_lane(cuw_running *run, const cuw_op *op, uint32_t lane,
                           const cuw_texture *texture) {
    const fetch *how = op->detail;
    cuw_footprint footprint;
    cuw_undefined undefined = {0};
    uint32_t stored[CUW_MOST_TEXELS] = {0};
    int used = 0;
    find_footprint(run, op, lane, texture, &footprint);
    for (int i = 0; how->channel < texture->channels && i < footprint.count; i++) {
        const struct cuw_texel *texel = &footprint.texels[i];
        used += texel->weight != 0;
        if (texel->weight && texel->place == CUW_IN_MEMORY)
            stored[i] = read_stored(run, how, lane, texture, texel->offset, &undefined);
    }
    uint32_t value = cuw_footprint_value(texture, &footprint, how->channel, stored);
    if (run->warp->follows_undefined) {
        if (cuw_is_not_finite(undefined)) /* Any float texel is fetched as 32 bits. */
            undefined =
                cuw_not_finite_keep((cuw_undefined){CUW_FLOAT_EXPONENT, undefined.origin}, value);
        else if (used > 1 || texture->reads_fractions)
            undefined = cuw_undefined_spread(undefined);
        for (int i = 0; i < 3 && !undefined.bits; i++)
            undefined = cuw_undefined_spread(cuw_undefined_input(run, op, i, lane));
        cuw_undefined_set_result(run, op, lane, undefined);
    }
    return value;
}

static bool filters_integers(const cuw_texture *texture, const cuw_texture_request *request) {
    return texture->is_filtered && !request->has_indices && !request->gathers &&
           texture->kind != CUW_TEXEL_FLOAT && !texture->reads_fractions;
}

static const cuw_op *fetch_channel(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    const fetch *how = op->detail;
    cuw_known_object known = {0};
    CUW_EACH_LANE (lane, run->lanes) {
        if (!cuw_object_find(run, op, lane, false, &how->request.geometry, &known))
            return NULL;
        if (filters_integers(&known.texture, &how->request)) {
            run->lanes = 1U << lane;
            return cuw_stop_kernel(
                run, op, CUW_STOP_UNSUPPORTED,
                "filters a texture that gives integers, which --cpu does not provide");
        }
        result->narrow[lane] = fetch_lane(run, op, lane, &known.texture);
    }
    return run->grid->stop ? NULL : op + 1;
}

/* A gather gives one channel of four texels, counterclockwise from the one at (x, y + 1). */
static cuw_val add_fetch(cuw_decoder *in, fetch how, const cuw_val inputs[3], int index,
                         cuw_scalar_type type) {
    static const int corners[] = {2, 3, 1, 0};
    how.corner = corners[index];
    how.channel = how.request.gathers ? how.channel : (unsigned)index;
    cuw_val value = cuw_add_step(in, false,
                                 (cuw_op){.step = fetch_channel,
                                          .inputs = {inputs[0], inputs[1], inputs[2]},
                                          .flow = CUW_FLOW_OWN,
                                          .detail = cuw_keep_copy(in, &how, sizeof how)});
    return type.bits == 32 ? value : cuw_float_pack(in, value, type, CUW_TO_NEAREST, false);
}

/* A texture has only one mipmap level here, so the operands that choose among levels are
 * ignored. */
static void take_level(cuw_decoder *in) {
    enum { BASE = 1 };
    int choice = cuw_take(in, " base level grad ");
    if (choice > BASE)
        cuw_operand(in, choice);
}

static void lower_fetch(cuw_decoder *in) {
    fetch how = {
        .request = {cuw_take_geometry(in), .gathers = cuw_ptx_is(in->statement, " tld4 ")}};
    cuw_scalar_type type = cuw_take_type(in), coordinate = cuw_take_type(in);
    const cuw_ptx_operand *results = cuw_operand(in, 0);
    int count = type.is_pair ? 2 : 4;
    cuw_val inputs[3] = {0};
    how.request.has_indices = coordinate.kind != CUW_IEEE;
    how.request.geometry.is_linear_memory =
        how.request.has_indices && cuw_ptx_has(in->statement, " 1d ");
    if (how.request.gathers) {
        how.channel = (unsigned)cuw_take(in, " r g b a ") - 1;
        cuw_require(in, how.channel < 4 && how.request.geometry.dimensions == 2 &&
                            !how.request.geometry.is_cubemap && !how.request.has_indices);
    } else {
        take_level(in);
    }
    cuw_read_object_place(in, 1, how.request.geometry, coordinate, inputs);
    if (!cuw_require(in, cuw_take(in, type.is_pair ? " v2 " : " v4 ") &&
                             cuw_operands_at(in, 0) == count &&
                             (type.bits == 32 || (type.bits == 16 && type.kind == CUW_IEEE)) &&
                             !(how.request.has_indices && how.request.geometry.is_cubemap)))
        return;
    cuw_memory_site *site = cuw_add_site(in, CUW_PTX_READS, 1, 1);
    site->has_pointer = site->site.is_non_coherent = true;
    how.site = site;
    for (int i = 0; i < count; i++) {
        if (results[i].kind != CUW_PTX_REGISTER || !in->is_read[results[i].reg])
            continue;
        cuw_val value = add_fetch(in, how, inputs, type.is_pair ? 2 * i : i, type);
        if (type.is_pair)
            value = cuw_join_halves(in, value, add_fetch(in, how, inputs, 2 * i + 1, type));
        cuw_write(in, &results[i], value, type);
    }
}

const cuw_lowering_row cuw_texture_rows[] = {{" tex tld4 ", lower_fetch}, {0}};
