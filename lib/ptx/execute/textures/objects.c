/* Finds the texture or surface object that an instruction names, and answers queries about it. */
#include "ptx/execute/textures/objects.h"

static const char *kind_of(cuw_geometry geometry) {
    static const char *const names[][4] = {{"1D", "2D", "3D", "cubemap"},
                                           {"layered 1D", "layered 2D", "", "layered cubemap"}};
    if (geometry.is_linear_memory)
        return "linear-memory (tex1Dfetch)";
    return names[geometry.is_layered][geometry.is_cubemap ? 3 : geometry.dimensions - 1];
}

/* Surface instructions treat the faces of a cubemap as layers. */
static cuw_geometry geometry_of(const cuw_texture *texture, bool is_surface) {
    bool is_volume = texture->depth && !texture->is_layered && !texture->is_cubemap;
    return (cuw_geometry){is_volume         ? 3
                          : texture->height ? 2
                                            : 1,
                          texture->is_layered || (is_surface && texture->is_cubemap),
                          texture->is_cubemap && !is_surface, texture->is_linear_memory};
}

/* Tells whether an instruction's geometry suits the object. A 1D texture without layers is a 2D
 * texture of one row. For any other mismatch, a GPU mostly gives zeroes and no error. */
static bool fits(cuw_geometry wanted, cuw_geometry actual, bool is_surface) {
    return wanted.is_layered == actual.is_layered && wanted.is_cubemap == actual.is_cubemap &&
           wanted.is_linear_memory == actual.is_linear_memory &&
           (wanted.dimensions == actual.dimensions ||
            (!is_surface && !wanted.is_layered && wanted.dimensions < 3 && actual.dimensions < 3));
}

bool cuw_object_find(cuw_running *run, const cuw_op *op, uint32_t lane, bool is_surface,
                     const cuw_geometry *geometry, cuw_known_object *known) {
    uint64_t handle = cuw_input(run, op, 0)->wide[lane];
    const char *noun = is_surface ? "surface" : "texture";
    if (handle && handle == known->handle)
        return true;
    known->handle = handle;
    bool exists = run->grid->launch->services->find_texture(handle, is_surface, &known->texture);
    cuw_geometry actual = geometry_of(&known->texture, is_surface);
    if (exists && (!geometry || fits(*geometry, actual, is_surface)))
        return true;
    run->lanes = 1U << lane;
    if (exists)
        cuw_stop_kernel(run, op, CUW_STOP_UNSUPPORTED,
                        "uses a %s %s as a %s one, which --cpu does not provide", kind_of(actual),
                        noun, kind_of(*geometry));
    else
        cuw_stop_kernel(run, op, CUW_STOP_TRAP,
                        "%s a %s object that does not exist, or has been destroyed",
                        is_surface ? "uses" : "reads through", noun);
    return false;
}

cuw_geometry cuw_take_geometry(cuw_decoder *in) {
    static const cuw_geometry all[] = {
        {1}, {2}, {3}, {1, true}, {2, true}, {2, false, true}, {2, true, true}};
    int place = cuw_take(in, " 1d 2d 3d a1d a2d cube acube ");
    return all[cuw_require(in, place) ? place - 1 : 0];
}

/* A vector of three is padded to four. */
void cuw_read_object_place(cuw_decoder *in, int position, cuw_geometry geometry,
                           cuw_scalar_type coordinate, cuw_val inputs[3]) {
    const cuw_ptx_operand *handle = cuw_operand(in, position);
    int axes = geometry.dimensions + geometry.is_cubemap, needed = axes + geometry.is_layered,
        given = cuw_operands_at(in, position) - 1;
    if (!cuw_require(in, handle->kind == CUW_PTX_REGISTER && handle->in_address &&
                             coordinate.bits == 32 && (given == needed || given == 4)))
        return;
    cuw_val at[3];
    for (int i = 0; i < 3; i++)
        at[i] = i < axes ? cuw_read(in, handle + 1 + geometry.is_layered + i, coordinate) : K32(0);
    inputs[0] = OP(COPY, cuw_read(in, handle, CUW_U64));
    inputs[1] = OP(JOIN, at[0], at[1]);
    inputs[2] = OP(JOIN, at[2], geometry.is_layered ? cuw_read(in, handle + 1, CUW_U32) : K32(0));
}

enum { WIDTH = 1, HEIGHT, DEPTH };

/* Answers a txq or suq query as a GPU does. The layers of a 1D object count as its height. */
static size_t answer(const cuw_texture *texture, bool is_surface, uint32_t question) {
    bool has_rows_as_layers = texture->is_layered && !texture->height;
    if (question == WIDTH)
        return texture->width;
    if (has_rows_as_layers)
        return question == HEIGHT ? texture->depth : 0;
    if (question == HEIGHT)
        return is_surface || texture->is_linear_memory ? texture->height
                                                       : cuw_texture_rows_in_layer(texture);
    if (texture->is_cubemap && !is_surface)
        return texture->is_layered ? texture->depth / CUW_FACES : 0;
    return texture->depth;
}

/* The op's number is the question, doubled, plus 1 for a surface. */
static const cuw_op *query(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    cuw_known_object known = {0};
    CUW_EACH_LANE (lane, run->lanes) {
        if (!cuw_object_find(run, op, lane, op->number % 2, NULL, &known))
            return NULL;
        result->narrow[lane] = (uint32_t)answer(&known.texture, op->number % 2, op->number / 2);
    }
    return op + 1;
}

static void lower_query(cuw_decoder *in) {
    uint32_t question = (uint32_t)cuw_take(in, " width height depth ");
    const cuw_ptx_operand *handle = cuw_operand(in, 1);
    cuw_require(in, question && cuw_take(in, " b32 ") && handle->kind == CUW_PTX_REGISTER);
    cuw_op op = {.step = query,
                 .inputs = {cuw_read(in, handle, CUW_U64)},
                 .number = 2 * question + cuw_ptx_is(in->statement, " suq ")};
    cuw_set_result(in, cuw_add_step(in, false, op), CUW_U32);
}

const cuw_lowering_row cuw_object_rows[] = {{" txq suq ", lower_query}, {0}};
