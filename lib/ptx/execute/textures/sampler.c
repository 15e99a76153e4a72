/* Finds the texels that a fetch reads, and their weights.
 *
 * Each coordinate becomes a position in texels with eight bits after the point. Without a filter,
 * the texel that holds the position is read. With one, the two texels whose centres lie around the
 * position are read on each axis, and the eight bits say how the weight is shared between them. The
 * address mode then decides what an index outside the texture stands for. PTX does not say how
 * these steps round, so the roundings here were measured on a GPU. */
#include "ptx/execute/textures/sampler.h"
#include "base/base.h"
#include "ptx/execute/lanes/scalars.h"

enum { ON_BORDER = -1 };

typedef struct {
    int64_t size;
    int mode;
    int64_t first;     /* The index of the first texel, which may lie outside the texture. */
    uint32_t fraction; /* The weight of the second texel. */
} axis;

static int64_t modulo(int64_t value, int64_t period) {
    return (value % period + period) % period;
}

static int64_t apply_mode(const axis *along, int64_t index) {
    if (index >= 0 && index < along->size)
        return index;
    if (along->size <= 0)
        return ON_BORDER;
    switch (along->mode) {
    case CUW_ADDRESS_WRAP:
        return modulo(index, along->size);
    case CUW_ADDRESS_MIRROR:
        index = modulo(index, 2 * along->size);
        return index < along->size ? index : 2 * along->size - 1 - index;
    case CUW_ADDRESS_BORDER:
        return ON_BORDER;
    default:
        return index < 0 ? 0 : along->size - 1;
    }
}

static double coordinate_of(uint32_t bits) {
    float value = (cuw_float_bits){bits}.value;
    return isnormal(value) || isinf(value) ? value : 0;
}

/* Converts a coordinate to texels. A normalised coordinate is first truncated to 21, 22 or 23
 * fraction bits, depending on the size. */
static double in_texels(double at, int64_t size, bool is_normalized) {
    double unit = size <= 1 << 13 ? 0x1p21 : size <= 1 << 16 ? 0x1p22 : 0x1p23;
    /* Floats beyond 2^24 are all even integers, so they wrap and mirror just as 2^24 does. */
    at = at < -0x1p24 ? -0x1p24 : at > 0x1p24 ? 0x1p24 : at;
    return is_normalized ? floor(at * unit) / unit * (double)size : at;
}

static void place_on_axis(axis *along, double at, bool takes_two) {
    if (!takes_two) {
        along->first = (int64_t)floor(at);
        return;
    }
    int64_t fixed = (int64_t)floor((at - 0.5) * CUW_WHOLE_WEIGHT + 0.5);
    /* Beyond the centre of an outermost texel, clamping gives that texel all the weight. */
    if (along->mode == CUW_ADDRESS_CLAMP &&
        (fixed < 0 || fixed >= (along->size - 1) * CUW_WHOLE_WEIGHT))
        fixed &= -CUW_WHOLE_WEIGHT;
    along->first = fixed >> 8;
    along->fraction = (uint32_t)fixed % CUW_WHOLE_WEIGHT;
}

static uint32_t share(uint32_t weight, uint32_t fraction) {
    return (weight * fraction + CUW_WHOLE_WEIGHT / 2) / CUW_WHOLE_WEIGHT;
}

/* The weight is split along z, then x, then y, and each part is a whole number. */
static void set_weights(cuw_footprint *footprint, const axis axes[3]) {
    for (size_t z = 0; z < 2; z++) {
        struct cuw_texel *four = &footprint->texels[4 * z];
        uint32_t all = z ? axes[2].fraction : CUW_WHOLE_WEIGHT - axes[2].fraction;
        uint32_t right = share(all, axes[0].fraction), left = all - right;
        four[0].weight = share(left, CUW_WHOLE_WEIGHT - axes[1].fraction);
        four[2].weight = left - four[0].weight;
        four[3].weight = share(right, axes[1].fraction);
        four[1].weight = right - four[3].weight;
    }
}

static void place_texel(struct cuw_texel *texel, const cuw_texture *texture, const int64_t at[3]) {
    texel->place = at[0] < 0 || at[1] < 0 || at[2] < 0 ? CUW_ON_BORDER : CUW_IN_MEMORY;
    texel->offset = cuw_row_offset(texture, (size_t)at[1], (size_t)at[2]) +
                    (size_t)at[0] * cuw_texel_bytes(texture);
}

/* ---- Cubemaps ---- */

/* The faces are +x, -x, +y, -y, +z and -z. For each, these are the axes of space along which its
 * columns and its rows count, and whether they count up or down. */
static const struct {
    int axis[2], sign[2];
} faces[] = {{{2, 1}, {-1, -1}}, {{2, 1}, {1, -1}}, {{0, 2}, {1, 1}},
             {{0, 2}, {1, -1}},  {{0, 1}, {1, -1}}, {{0, 1}, {-1, -1}}};

/* Turns a direction into normalised coordinates on the face that it points at. A GPU's reciprocal
 * is approximate, so a direction exactly between two texels may go to the other one there. */
static int project(double at[3]) {
    int major = fabs(at[2]) >= fmax(fabs(at[0]), fabs(at[1])) ? 2 : fabs(at[1]) >= fabs(at[0]);
    int face = 2 * major + (at[major] < 0);
    float scale = 1 / (float)fabs(at[major]), on_face[2];
    for (int i = 0; i < 2; i++)
        on_face[i] = (float)(at[faces[face].axis[i]] * faces[face].sign[i]) * scale;
    for (int i = 0; i < 2; i++)
        at[i] = isnan(on_face[i]) ? 0.5 : 0.5 + on_face[i] / 2.0;
    return face;
}

/* Moves a texel that lies just beyond one edge of its face to the face behind that edge. */
static void cross_edge(int64_t size, int *face, int64_t at[2]) {
    int64_t point[3]; /* In half texels, from the centre of the cube. */
    int beyond = at[1] < 0 || at[1] >= size, major = faces[*face].axis[beyond];
    point[*face / 2] = *face % 2 ? 1 - size : size - 1;
    for (int i = 0; i < 2; i++)
        point[faces[*face].axis[i]] = faces[*face].sign[i] * (2 * at[i] + 1 - size);
    *face = 2 * major + (point[major] < 0);
    for (int i = 0; i < 2; i++)
        at[i] = (faces[*face].sign[i] * point[faces[*face].axis[i]] + size - 1) / 2;
}

/* Only three texels meet at a corner of the cube, so they share the weight of the fourth. */
static void join_faces(struct cuw_texel texels[4], const cuw_texture *texture, const axis axes[3]) {
    int64_t size = axes[0].size, first_face = axes[2].first / CUW_FACES * CUW_FACES;
    for (int i = 0; i < 4; i++) {
        int64_t at[3] = {axes[0].first + i % 2, axes[1].first + i / 2};
        int face = (int)(axes[2].first - first_face),
            edges = (at[0] < 0 || at[0] >= size) + (at[1] < 0 || at[1] >= size);
        if (edges == 1)
            cross_edge(size, &face, at);
        at[2] = first_face + face;
        place_texel(&texels[i], texture, at);
        if (edges < 2)
            continue;
        uint32_t weight = texels[i].weight, third = (weight + 1) / 3;
        texels[i].weight = 0;
        texels[i ^ 1].weight += third;
        texels[i ^ 2].weight += third;
        texels[i ^ 3].weight += weight - 2 * third;
    }
}

/* ---- Fetches ---- */

static bool is_normalized(const cuw_texture *texture) {
    return texture->has_normalized_coordinates || texture->is_cubemap;
}

/* Without normalised coordinates, a texture neither wraps nor mirrors. */
static int mode_of(const cuw_texture *texture, int index) {
    int mode = (int)texture->address_modes[index];
    return is_normalized(texture) || mode == CUW_ADDRESS_BORDER ? mode : CUW_ADDRESS_CLAMP;
}

/* An index outside the texture reads zero, whatever the address mode. */
static void find_indexed(const cuw_texture *texture, const cuw_texture_request *request,
                         axis axes[3], cuw_footprint *footprint) {
    int64_t at[3];
    for (int i = 0; i < 3; i++) {
        axes[i].mode = CUW_ADDRESS_BORDER;
        if (i < request->geometry.dimensions)
            axes[i].first = (int32_t)request->coordinates[i];
        at[i] = apply_mode(&axes[i], axes[i].first);
    }
    footprint->count = 1;
    footprint->texels->weight = CUW_WHOLE_WEIGHT;
    place_texel(footprint->texels, texture, at);
    if (footprint->texels->place == CUW_ON_BORDER)
        footprint->texels->place = CUW_READS_ZERO;
}

void cuw_footprint_find(const cuw_texture *texture, const cuw_texture_request *request,
                        cuw_footprint *footprint) {
    cuw_geometry geometry = request->geometry;
    size_t per_layer = geometry.is_cubemap ? CUW_FACES : 1, slices = cuw_max(texture->depth, 1);
    axis axes[3] = {{(int64_t)texture->width},
                    {(int64_t)cuw_texture_rows_in_layer(texture)},
                    {(int64_t)slices}};
    double at[3];
    for (int i = 0; i < 3; i++)
        at[i] = coordinate_of(request->coordinates[i]);
    axes[2].first = (int64_t)(cuw_min(request->layer, slices / per_layer - 1) * per_layer);
    footprint->is_filtered = false;
    if (request->has_indices) {
        find_indexed(texture, request, axes, footprint);
        return;
    }
    if (geometry.is_cubemap)
        axes[2].first += project(at);
    /* A 1D texture without layers is one row of a 2D texture, and is read at y = 0. */
    int dimensions = geometry.dimensions == 3                           ? 3
                     : geometry.dimensions == 2 || !geometry.is_layered ? 2
                                                                        : 1;
    bool takes_two = texture->is_filtered || request->gathers;
    bool joins_faces = geometry.is_cubemap && texture->is_seamless && takes_two;
    for (int i = 0; i < dimensions; i++) {
        axes[i].mode = joins_faces ? CUW_ADDRESS_WRAP : mode_of(texture, i);
        place_on_axis(&axes[i], in_texels(at[i], axes[i].size, is_normalized(texture)), takes_two);
    }
    footprint->is_filtered = takes_two;
    footprint->count = !takes_two ? 1 : dimensions == 3 ? 8 : 4;
    set_weights(footprint, axes);
    if (joins_faces) {
        join_faces(footprint->texels, texture, axes);
        return;
    }
    for (int i = 0; i < footprint->count; i++)
        place_texel(&footprint->texels[i], texture,
                    (int64_t[]){apply_mode(&axes[0], axes[0].first + i % 2),
                                apply_mode(&axes[1], axes[1].first + i / 2 % 2),
                                apply_mode(&axes[2], axes[2].first + i / 4)});
}
