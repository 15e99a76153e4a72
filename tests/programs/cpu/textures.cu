/* Uses textures and surfaces of every kind, with seeded texels and coordinates.
 *
 *   textures record    prints a line for each case, with its name and a hash of its results
 *   textures FILE      compares with such a record, and exits with 3 if any case differs
 *
 * tests/ptx/textures.recorded is the record of a GPU. Every result must have the same bits. */
#include "texels.h"
#include <cmath>
#include <fstream>

/* ---- Textures ---- */

struct Point {
    float at[3];
    int layer;
};

enum Instruction {
    PLAIN,
    LEVEL,
    GRADIENT,
    SPATIAL_GRADIENT,
    GATHER,
    INDEXED,
    HALVES,
    HALF_PAIRS,
    QUERY
};

template <class T>
static __device__ T fetch(cudaTextureObject_t texture, Geometry geometry, Instruction how,
                          Point p) {
    float x = p.at[0], y = p.at[1], z = p.at[2], level = p.layer * 0.75f;
    float2 dx = {level, 1}, dy = {-2, level};
    float4 dx3 = {level, 1, 0}, dy3 = {-2, level, 3};
    if (how == GATHER)
        return tex2Dgather<T>(texture, x, y, p.layer & 3);
    if (how == SPATIAL_GRADIENT)
        return geometry == VOLUME ? tex3DGrad<T>(texture, x, y, z, dx3, dy3)
               : geometry == CUBE ? texCubemapGrad<T>(texture, x, y, z, dx3, dy3)
                                  : texCubemapLayeredGrad<T>(texture, x, y, z, p.layer, dx3, dy3);
    switch (geometry) {
    case LINE:
        return how == LEVEL      ? tex1DLod<T>(texture, x, level)
               : how == GRADIENT ? tex1DGrad<T>(texture, x, level, 1)
                                 : tex1D<T>(texture, x);
    case PLANE:
        return how == LEVEL      ? tex2DLod<T>(texture, x, y, level)
               : how == GRADIENT ? tex2DGrad<T>(texture, x, y, dx, dy)
                                 : tex2D<T>(texture, x, y);
    case VOLUME:
        return how == LEVEL ? tex3DLod<T>(texture, x, y, z, level) : tex3D<T>(texture, x, y, z);
    case LINES:
        return how == LEVEL      ? tex1DLayeredLod<T>(texture, x, p.layer, level)
               : how == GRADIENT ? tex1DLayeredGrad<T>(texture, x, p.layer, level, 1)
                                 : tex1DLayered<T>(texture, x, p.layer);
    case PLANES:
        return how == LEVEL      ? tex2DLayeredLod<T>(texture, x, y, p.layer, level)
               : how == GRADIENT ? tex2DLayeredGrad<T>(texture, x, y, p.layer, dx, dy)
                                 : tex2DLayered<T>(texture, x, y, p.layer);
    case CUBE:
        return how == LEVEL ? texCubemapLod<T>(texture, x, y, z, level)
                            : texCubemap<T>(texture, x, y, z);
    case CUBES:
        return how == LEVEL ? texCubemapLayeredLod<T>(texture, x, y, z, p.layer, level)
                            : texCubemapLayered<T>(texture, x, y, z, p.layer);
    default:
        return tex1Dfetch<T>(texture, (int)x);
    }
}

/* CUDA C++ has no functions for these instructions. */
static __device__ uint4 fetch_in_ptx(cudaTextureObject_t texture, Instruction how, Point p) {
    uint4 got = {};
    if (how == INDEXED)
        asm("tex.2d.v4.u32.s32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
            : "=r"(got.x), "=r"(got.y), "=r"(got.z), "=r"(got.w)
            : "l"(texture), "r"((int)p.at[0]), "r"((int)p.at[1]));
    else if (how == HALVES)
        asm("{ .reg .b16 a, b, c, d; tex.2d.v4.f16.f32 {a, b, c, d}, [%2, {%3, %4}];"
            "mov.b32 %0, {a, b}; mov.b32 %1, {c, d}; }"
            : "=r"(got.x), "=r"(got.y)
            : "l"(texture), "f"(p.at[0]), "f"(p.at[1]));
    else if (how == HALF_PAIRS)
        asm("tex.2d.v2.f16x2.f32 {%0, %1}, [%2, {%3, %4}];"
            : "=r"(got.x), "=r"(got.y)
            : "l"(texture), "f"(p.at[0]), "f"(p.at[1]));
    else
        asm("txq.width.b32 %0, [%3]; txq.height.b32 %1, [%3]; txq.depth.b32 %2, [%3];"
            : "=r"(got.x), "=r"(got.y), "=r"(got.z)
            : "l"(texture));
    return got;
}

template <class T, Instruction HOW>
static __global__ void sample(uint4 *results, cudaTextureObject_t texture, Geometry geometry,
                              const Point *points) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (HOW >= INDEXED)
        results[i] = fetch_in_ptx(texture, HOW, points[i]);
    else
        ((T *)results)[i] = fetch<T>(texture, geometry, HOW, points[i]);
}

typedef void (*Sampler)(uint4 *, cudaTextureObject_t, Geometry, const Point *);

template <class T> static Sampler kernel_for(Instruction how) {
    const Sampler all[] = {sample<T, PLAIN>,      sample<T, LEVEL>,
                           sample<T, GRADIENT>,   sample<T, SPATIAL_GRADIENT>,
                           sample<T, GATHER>,     sample<uint4, INDEXED>,
                           sample<uint4, HALVES>, sample<uint4, HALF_PAIRS>,
                           sample<uint4, QUERY>};
    return all[how];
}

enum { FILTERED = 1, NORMALIZED = 2, FRACTIONS = 4, SRGB = 8, SEAMLESS = 16 };

struct Sampling {
    Shape shape;
    Format format;
    unsigned options;
    const char *modes; /* has the first letter of each axis's address mode */
    Instruction instruction;

    string name() const {
        static const char *const words[] = {" filtered", " normalized", " fractions", " srgb",
                                            " seamless"},
                                 *const instructions[] = {"",          " level",      " gradient",
                                                          " gradient", " gather",     " indexed",
                                                          " halves",   " half-pairs", " query"};
        string text = shape.name + (" " + format.name()) + " " + modes;
        for (int bit = 0; bit < 5; bit++)
            text += options >> bit & 1 ? words[bit] : "";
        return text + instructions[instruction];
    }
};

/* Many lie where a rounding decides: on a texel's edge, or halfway between two weights. */
static float random_coordinate(size_t size, bool is_normalized) {
    double spread = random_word() / 0x1p32, texels = size ? size : 1;
    unsigned kind = random_word() % 8;
    double at = kind % 2 ? (spread * 1.2 - 0.1) * texels : (spread * 5 - 2) * texels;
    at = kind < 2 ? rint(at * 2) / 2 : kind < 4 ? rint(at * 512) / 512 : at;
    return is_normalized ? at / texels : at;
}

static vector<Point> random_points(const Sampling &how, size_t count) {
    const cudaExtent &extent = how.shape.extent;
    const size_t sizes[] = {extent.width, extent.height, extent.depth};
    bool is_cube = how.shape.flags & cudaArrayCubemap;
    vector<Point> points(count);
    for (Point &point : points) {
        for (int axis = 0; axis < 3; axis++)
            point.at[axis] = is_cube ? (int)(random_word() % 2001 - 1000) / 300.0f
                                     : random_coordinate(sizes[axis], how.options & NORMALIZED);
        point.layer = (int)(random_word() % 6) - 1;
    }
    return points;
}

static cudaTextureDesc description_of(const Sampling &how) {
    static const char letters[] = "wcmb";
    cudaTextureDesc sampler = {};
    for (int axis = 0; axis < 3; axis++)
        sampler.addressMode[axis] =
            (cudaTextureAddressMode)(strchr(letters, how.modes[axis]) - letters);
    sampler.filterMode = how.options & FILTERED ? cudaFilterModeLinear : cudaFilterModePoint;
    sampler.readMode =
        how.options & FRACTIONS ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    sampler.normalizedCoords = !!(how.options & NORMALIZED);
    sampler.sRGB = !!(how.options & SRGB);
    sampler.seamlessCubemap = !!(how.options & SEAMLESS);
    memcpy(sampler.borderColor, vector<float>{0.3f, -0.7f, 300.6f, 0.9f}.data(), sizeof(float4));
    return sampler;
}

static vector<uint4> read_texture(const Sampling &how, const vector<char> &texels,
                                  const vector<Point> &points, const cudaTextureDesc &sampler) {
    cudaResourceDesc resource = make_resource(
        how.shape, how.format, texels, how.instruction == GATHER ? cudaArrayTextureGather : 0);
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    Point *at = upload(points);
    uint4 *results = upload(vector<uint4>(points.size()));
    Sampler kernel = how.format.kind == 'f' || how.options & FRACTIONS
                         ? kernel_for<float4>(how.instruction)
                     : how.format.kind == 's' ? kernel_for<int4>(how.instruction)
                                              : kernel_for<uint4>(how.instruction);
    kernel<<<points.size() / 64, 64>>>(results, texture, how.shape.geometry, at);
    OK(cudaGetLastError());
    vector<uint4> got = download_and_free(results, points.size());
    OK(cudaDestroyTextureObject(texture));
    OK(cudaFree(at));
    free_resource(resource);
    return got;
}

static vector<Sampling> samplings() {
    const Format floats = {'f', 32, 4}, bytes = {'u', 8, 4}, halves = {'f', 16, 4};
    const unsigned both = FILTERED | NORMALIZED;
    vector<Sampling> all;
    for (const Shape &shape :
         {line, plane, volume, lines, planes, pitched, plane_as_line, line_as_plane})
        for (unsigned options = 0; options <= both; options++)
            for (const char *modes : {"wmb", "cbw", "mwc", "bcm"})
                all.push_back({shape, floats, options, modes});
    for (const Shape &shape : {cube, cubes})
        for (unsigned options : {0U, 1U, both, SEAMLESS + 1U, SEAMLESS + 2U, SEAMLESS + both})
            for (const char *modes : {"www", "ccc", "bbb", "mmm"})
                all.push_back({shape, floats, options, modes});
    for (char kind : {'u', 's', 'f'})
        for (int bits = kind == 'f' ? 16 : 8; bits <= 32; bits *= 2)
            for (int channels : {1, 2, 4}) {
                Format format = {kind, bits, channels};
                unsigned fractions = kind != 'f' && bits < 32 ? FRACTIONS : 0;
                for (const Shape &shape : {fetched, plane}) {
                    all.push_back({shape, format, 0, "bcc"});
                    if (fractions)
                        all.push_back({shape, format, fractions, "bcc"});
                }
                all.push_back({plane, format, fractions, "cbc", GATHER});
                for (const Shape &shape : {line, plane, volume})
                    if (fractions || kind == 'f')
                        all.push_back({shape, format, fractions | FILTERED, "bcc"});
            }
    for (unsigned filtered : {0, 1}) {
        for (int channels : {1, 2, 4})
            all.push_back({plane, {'u', 8, channels}, FRACTIONS | SRGB | filtered, "bcc"});
        for (const Shape &shape : {line, plane, volume, lines, planes, cube, cubes})
            for (Instruction instruction :
                 {LEVEL,
                  shape.geometry == VOLUME || shape.geometry >= CUBE ? SPATIAL_GRADIENT : GRADIENT})
                all.push_back({shape, floats, NORMALIZED | filtered, "wcm", instruction});
        for (Instruction instruction : {HALVES, HALF_PAIRS, GATHER}) {
            all.push_back({plane, floats, filtered, "bcc", instruction});
            all.push_back({plane, halves, NORMALIZED | filtered, "wmc", instruction});
            all.push_back({plane, bytes, FRACTIONS | filtered, "bcc", instruction});
        }
    }
    for (unsigned options = 0; options <= both; options++)
        for (const char *modes : {"wmc", "cbc"})
            all.push_back({plane, floats, options, modes, INDEXED});
    for (const Shape &shape : {line, plane, volume, lines, planes, cube, cubes, pitched, fetched})
        all.push_back({shape, floats, 0, "ccc", QUERY});
    return all;
}

/* ---- Surfaces ---- */

template <class T, cudaSurfaceBoundaryMode MODE>
static __device__ void exchange(cudaSurfaceObject_t surface, Geometry geometry, int4 at, T *value) {
    T given = *value;
    switch (geometry) {
    case LINE:
        *value = surf1Dread<T>(surface, at.x, MODE);
        return surf1Dwrite(given, surface, at.x, MODE);
    case PLANE:
        *value = surf2Dread<T>(surface, at.x, at.y, MODE);
        return surf2Dwrite(given, surface, at.x, at.y, MODE);
    case VOLUME:
        *value = surf3Dread<T>(surface, at.x, at.y, at.z, MODE);
        return surf3Dwrite(given, surface, at.x, at.y, at.z, MODE);
    case LINES:
        *value = surf1DLayeredread<T>(surface, at.x, at.z, MODE);
        return surf1DLayeredwrite(given, surface, at.x, at.z, MODE);
    case PLANES:
        *value = surf2DLayeredread<T>(surface, at.x, at.y, at.z, MODE);
        return surf2DLayeredwrite(given, surface, at.x, at.y, at.z, MODE);
    case CUBE:
        *value = surfCubemapread<T>(surface, at.x, at.y, at.z, MODE);
        return surfCubemapwrite(given, surface, at.x, at.y, at.z, MODE);
    default:
        *value = surfCubemapLayeredread<T>(surface, at.x, at.y, at.z, MODE);
        return surfCubemapLayeredwrite(given, surface, at.x, at.y, at.z, MODE);
    }
}

enum { EXCHANGES = 128 };

/* One thread swaps each value with the texel at its place. The surface's size follows the values.
 */
template <class T>
static __global__ void exchange_all(cudaSurfaceObject_t surface, Geometry geometry, char mode,
                                    const int4 *places, uint4 *values) {
    for (int i = 0; i < EXCHANGES; i++) {
        if (mode == 't')
            exchange<T, cudaBoundaryModeTrap>(surface, geometry, places[i], (T *)&values[i]);
        else if (mode == 'c')
            exchange<T, cudaBoundaryModeClamp>(surface, geometry, places[i], (T *)&values[i]);
        else
            exchange<T, cudaBoundaryModeZero>(surface, geometry, places[i], (T *)&values[i]);
        __threadfence();
    }
    uint4 &size = values[EXCHANGES];
    asm("suq.width.b32 %0, [%3]; suq.height.b32 %1, [%3]; suq.depth.b32 %2, [%3];"
        : "=r"(size.x), "=r"(size.y), "=r"(size.z)
        : "l"(surface));
}

struct Access {
    const char *name;
    int bytes;
    void (*kernel)(cudaSurfaceObject_t, Geometry, char, const int4 *, uint4 *);
};
#define ACCESS(type) \
    { #type, sizeof(type), exchange_all < type> }

struct Exchange {
    Shape shape;
    Format format;
    Access access;
    const char *mode;
    string name() const {
        return "surface " + (shape.name + (" " + format.name())) + " " + access.name + " " + mode;
    }
};

static vector<int4> random_places(const Exchange &how) {
    int margin = *how.mode == 't' ? 0 : 2;
    auto within = [&](size_t size) { return (int)(random_word() % (size + 2 * margin)) - margin; };
    vector<int4> places(EXCHANGES);
    for (int4 &at : places)
        at = {within(how.shape.extent.width * how.format.bytes() / how.access.bytes) *
                  how.access.bytes,
              within(how.shape.rows()), within(how.shape.layers())};
    return places;
}

/* Returns the values that were read. The texels become those that are left in the array. */
static vector<uint4> use_surface(const Exchange &how, vector<char> &texels,
                                 const vector<int4> &places) {
    cudaResourceDesc resource =
        make_resource(how.shape, how.format, texels, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface;
    OK(cudaCreateSurfaceObject(&surface, &resource));
    vector<uint4> given(EXCHANGES + 1);
    for (uint4 &value : given)
        value = {random_word(), random_word(), random_word(), random_word()};
    uint4 *values = upload(given);
    int4 *at = upload(places);
    how.access.kernel<<<1, 1>>>(surface, how.shape.geometry, *how.mode, at, values);
    OK(cudaGetLastError());
    vector<uint4> got = download_and_free(values, given.size());
    copy_array(resource.res.array.array, how.shape, texels, false);
    OK(cudaDestroySurfaceObject(surface));
    OK(cudaFree(at));
    free_resource(resource);
    return got;
}

static vector<Exchange> exchanges() {
    const Access accesses[] = {ACCESS(char),      ACCESS(uchar2),    ACCESS(uchar4), ACCESS(short),
                               ACCESS(short4),    ACCESS(float),     ACCESS(int2),   ACCESS(float4),
                               ACCESS(longlong1), ACCESS(ulonglong2)};
    vector<Exchange> all;
    for (const char *mode : {"trap", "clamp", "zero"}) {
        for (const Shape &shape : {line, plane, volume, lines, planes, cube, cubes})
            all.push_back({shape, {'u', 16, 2}, ACCESS(ushort2), mode});
        for (const Access &access : accesses)
            for (const Format &format : {Format{'u', 8, 2}, Format{'f', 32, 4}})
                all.push_back({{"wide", PLANE, {24, 3}}, format, access, mode});
    }
    return all;
}

/* ---- The record ---- */

static string start_case(const string &name) {
    seed = hash_of(name.data(), name.size());
    return name;
}

template <class T> static string hash_text(const vector<T> &values) {
    char text[20];
    snprintf(text, sizeof text, "\t%016llx",
             (unsigned long long)hash_of(values.data(), values.size() * sizeof(T)));
    return text;
}

static vector<string> make_record() {
    vector<string> record;
    for (const Sampling &how : samplings()) {
        string name = start_case(how.name());
        vector<char> texels = random_texels(how.shape, how.format);
        vector<Point> points = random_points(how, 1024);
        record.push_back(name + hash_text(read_texture(how, texels, points, description_of(how))));
    }
    for (const Exchange &how : exchanges()) {
        string name = start_case(how.name());
        vector<char> texels = random_texels(how.shape, how.format);
        vector<uint4> read = use_surface(how, texels, random_places(how));
        record.push_back(name + hash_text(read) + hash_text(texels));
    }
    return record;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return fputs("usage: textures record | FILE\n", stderr), 2;
    bool records = !strcmp(argv[1], "record");
    std::ifstream file(argv[1]);
    int cases = 0, differences = 0;
    for (const string &ours : make_record()) {
        string theirs;
        cases++;
        if (records)
            puts(ours.c_str());
        else if (!getline(file, theirs) || theirs != ours)
            differences += !!printf("differs: %s\n", ours.c_str());
    }
    if (!records)
        printf("%d of %d cases differ\n", differences, cases);
    return differences ? 3 : 0;
}
