/* Seeded texels of every shape and format, in CUDA arrays and in linear memory. */
#ifndef TESTS_PROGRAMS_CPU_TEXELS_H
#define TESTS_PROGRAMS_CPU_TEXELS_H

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

using std::string;
using std::vector;

static void check(cudaError_t status, int line) {
    if (status) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorName(status));
        exit(2);
    }
}
#define OK(call) check(call, __LINE__)

/* Each case seeds this with its name, so that a new case changes no other. */
static uint64_t seed;

static uint32_t random_word() {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return seed >> 32;
}

static uint64_t hash_of(const void *data, size_t bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return hash;
}

template <class T> static T *upload(const vector<T> &values) {
    T *copy;
    OK(cudaMalloc(&copy, values.size() * sizeof(T)));
    OK(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

template <class T> static vector<T> download_and_free(T *from, size_t count) {
    vector<T> values(count);
    OK(cudaMemcpy(values.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost));
    OK(cudaFree(from));
    return values;
}

enum Geometry { LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES, FETCHED };

struct Shape {
    const char *name;
    Geometry geometry; /* of the instruction that reads it */
    cudaExtent extent;
    unsigned flags;
    cudaResourceType memory;
    size_t rows() const { return extent.height ? extent.height : 1; }
    size_t layers() const { return extent.depth ? extent.depth : 1; }
};

static const Shape line = {"line", LINE, {13}}, plane = {"plane", PLANE, {11, 6}},
                   volume = {"volume", VOLUME, {7, 4, 5}},
                   lines = {"lines", LINES, {9, 0, 3}, cudaArrayLayered},
                   planes = {"planes", PLANES, {8, 5, 3}, cudaArrayLayered},
                   cube = {"cube", CUBE, {5, 5, 6}, cudaArrayCubemap},
                   cubes = {"cubes", CUBES, {4, 4, 18}, cudaArrayCubemap | cudaArrayLayered},
                   pitched = {"pitched", PLANE, {10, 7}, 0, cudaResourceTypePitch2D},
                   fetched = {"fetched", FETCHED, {50}, 0, cudaResourceTypeLinear},
                   plane_as_line = {"plane-as-line", LINE, {11, 6}},
                   line_as_plane = {"line-as-plane", PLANE, {13}};

struct Format {
    char kind; /* s, u or f */
    int bits, channels;
    size_t bytes() const { return bits / 8 * channels; }
    string name() const { return kind + std::to_string(bits) + "x" + std::to_string(channels); }
    cudaChannelFormatDesc description() const {
        return {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0,
                kind == 'f'   ? cudaChannelFormatKindFloat
                : kind == 's' ? cudaChannelFormatKindSigned
                              : cudaChannelFormatKindUnsigned};
    }
};

/* Floats have either sign and lie between 1/16 and 16. */
static vector<char> random_texels(const Shape &shape, const Format &format) {
    vector<char> texels(shape.extent.width * shape.rows() * shape.layers() * format.bytes());
    for (size_t at = 0; at < texels.size(); at += format.bits / 8) {
        uint32_t bits = random_word();
        if (format.kind == 'f')
            bits = format.bits == 32 ? (bits & 0x83ffffff) + 0x3d800000 : (bits & 0x9fff) + 0x2c00;
        memcpy(&texels[at], &bits, format.bits / 8);
    }
    return texels;
}

static void copy_array(cudaArray_t array, const Shape &shape, vector<char> &texels,
                       bool is_upload) {
    cudaMemcpy3DParms copy = {};
    size_t pitch = texels.size() / shape.rows() / shape.layers();
    (is_upload ? copy.srcPtr : copy.dstPtr) =
        cudaPitchedPtr{texels.data(), pitch, pitch, shape.rows()};
    (is_upload ? copy.dstArray : copy.srcArray) = array;
    copy.extent = cudaExtent{shape.extent.width, shape.rows(), shape.layers()};
    copy.kind = is_upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&copy));
}

static cudaResourceDesc make_resource(const Shape &shape, const Format &format, vector<char> texels,
                                      unsigned flags) {
    cudaResourceDesc made = {shape.memory};
    cudaChannelFormatDesc description = format.description();
    if (shape.memory == cudaResourceTypeLinear) {
        made.res.linear = {upload(texels), description, texels.size()};
    } else if (shape.memory == cudaResourceTypePitch2D) {
        size_t row = texels.size() / shape.rows(), pitch;
        void *rows;
        OK(cudaMallocPitch(&rows, &pitch, row, shape.rows()));
        OK(cudaMemcpy2D(rows, pitch, texels.data(), row, row, shape.rows(),
                        cudaMemcpyHostToDevice));
        made.res.pitch2D = {rows, description, shape.extent.width, shape.rows(), pitch};
    } else {
        OK(cudaMalloc3DArray(&made.res.array.array, &description, shape.extent,
                             shape.flags | flags));
        copy_array(made.res.array.array, shape, texels, true);
    }
    return made;
}

static void free_resource(const cudaResourceDesc &resource) {
    OK(resource.resType == cudaResourceTypeArray ? cudaFreeArray(resource.res.array.array)
                                                 : cudaFree(resource.res.linear.devPtr));
}

#endif
