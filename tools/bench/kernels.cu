/* Times a kernel against the same loop on the host. Usage: kernels NAME SCALE
 *
 * Prints the kernel's seconds, the host loop's seconds, the number of launches, the bytes of input
 * and output, and the process's peak memory at two points: after the timed launches, and after as
 * many more with no wait between them. */
#include "timing.h"
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/resource.h>
#include <vector>

enum { BLOCK = 256, TIMED_LAUNCHES = 25, LATER_LAUNCHES = 25 };

static size_t uploaded;

static long peak_bytes() {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

template <class Element> static Element *upload(const std::vector<Element> &values) {
    uploaded += values.size() * sizeof(Element);
    Element *copy;
    if (cudaMalloc(&copy, values.size() * sizeof *copy) ||
        cudaMemcpy(copy, values.data(), values.size() * sizeof *copy, cudaMemcpyHostToDevice))
        exit(1);
    return copy;
}

/* Returns the shortest time, since other work on the machine can only add to it. */
template <class Work> static double fastest(Work work) {
    double least = 1e9;
    for (int i = 0; i < TIMED_LAUNCHES; i++) {
        auto start = std::chrono::steady_clock::now();
        work();
        least = std::min(
            least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return least;
}

/* The values are such that no operation rounds, so the results must be equal. */
template <class Launch, class Loop>
static int compare(Launch launch, Loop loop, const double *device,
                   const std::vector<double> &host) {
    double kernel = fastest([&] {
        launch();
        MUST(cudaDeviceSynchronize());
    }),
           native = fastest(loop);
    long early = peak_bytes();
    for (int i = 0; i < LATER_LAUNCHES; i++)
        launch();
    MUST(cudaDeviceSynchronize());
    printf("%g %g %d %zu %ld %ld\n", kernel, native, TIMED_LAUNCHES + LATER_LAUNCHES, uploaded,
           early, peak_bytes());
    std::vector<double> got(host.size());
    return cudaMemcpy(got.data(), device, got.size() * sizeof *device, cudaMemcpyDeviceToHost) ||
           got != host;
}

static std::vector<double> pattern(size_t count) {
    std::vector<double> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = i * 7 % 13;
    return values;
}

enum { SIDE = 128 };

static __host__ __device__ inline void relax(double *out, const double *in, int x, int y, int z) {
    int at = (z * SIDE + y) * SIDE + x;
    out[at] = 0.25 * in[at] + 0.125 * (in[at - 1] + in[at + 1] + in[at - SIDE] + in[at + SIDE] +
                                       in[at - SIDE * SIDE] + in[at + SIDE * SIDE]);
}

static __global__ void relax_all(double *out, const double *in) {
    int x = threadIdx.x, y = blockIdx.x * blockDim.y + threadIdx.y;
    if (x > 0 && x < SIDE - 1 && y > 0 && y < SIDE - 1)
        relax(out, in, x, y, blockIdx.y + 1);
}

static int stencil(int scale) {
    int layers = 32 * scale;
    std::vector<double> in = pattern((size_t)SIDE * SIDE * (layers + 2)), out(in.size());
    double *from = upload(in), *to = upload(out);
    return compare([&] { relax_all<<<dim3(SIDE / 2, layers), dim3(SIDE, 2)>>>(to, from); },
                   [&] {
                       for (int z = 1; z <= layers; z++)
                           for (int y = 1; y < SIDE - 1; y++)
                               for (int x = 1; x < SIDE - 1; x++)
                                   relax(out.data(), in.data(), x, y, z);
                   },
                   to, out);
}

enum { MOST_NEIGHBOURS = 40 };

/* A soft repulsion, between neighbours within the cut-off. */
static __host__ __device__ inline void push(double *force, const double *x, const int *counts,
                                            const int *list, int atoms, int atom) {
    double sum[3] = {};
    for (int k = 0; k < counts[atom]; k++) {
        const double *own = x + 3 * atom, *other = x + 3 * list[k * atoms + atom];
        double dx = own[0] - other[0], dy = own[1] - other[1], dz = own[2] - other[2],
               square = dx * dx + dy * dy + dz * dz;
        if (square < 128) {
            double strength = (128 - square) * (128 - square);
            sum[0] += strength * dx, sum[1] += strength * dy, sum[2] += strength * dz;
        }
    }
    for (int axis = 0; axis < 3; axis++)
        force[3 * atom + axis] = sum[axis];
}

static __global__ void push_all(double *force, const double *x, const int *counts, const int *list,
                                int atoms) {
    push(force, x, counts, list, atoms, blockIdx.x * blockDim.x + threadIdx.x);
}

static int neighbours(int scale) {
    int atoms = 65 * BLOCK * scale;
    std::vector<double> x = pattern(3 * (size_t)atoms), force(x.size());
    std::vector<int> counts(atoms), list((size_t)atoms * MOST_NEIGHBOURS);
    for (int atom = 0; atom < atoms; atom++) {
        counts[atom] = MOST_NEIGHBOURS - rand() % 16;
        for (int k = 0; k < MOST_NEIGHBOURS; k++)
            list[k * atoms + atom] = (atom + rand() % 1000) % atoms;
    }
    double *forces = upload(force), *positions = upload(x);
    int *lengths = upload(counts), *lists = upload(list);
    return compare(
        [&] { push_all<<<atoms / BLOCK, BLOCK>>>(forces, positions, lengths, lists, atoms); },
        [&] {
            for (int atom = 0; atom < atoms; atom++)
                push(force.data(), x.data(), counts.data(), list.data(), atoms, atom);
        },
        forces, force);
}

static __global__ void sum_blocks(double *sums, const double *in) {
    __shared__ double part[BLOCK];
    part[threadIdx.x] = in[blockIdx.x * BLOCK + threadIdx.x];
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (!threadIdx.x)
        sums[blockIdx.x] = part[0];
}

static int reduction(int scale) {
    std::vector<double> sums(2048 * scale), in = pattern(sums.size() * BLOCK);
    double *to = upload(sums), *from = upload(in);
    return compare([&] { sum_blocks<<<sums.size(), BLOCK>>>(to, from); },
                   [&] {
                       std::fill(sums.begin(), sums.end(), 0);
                       for (size_t i = 0; i < in.size(); i++)
                           sums[i / BLOCK] += in[i];
                   },
                   to, sums);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    return (!strcmp(argv[1], "stencil")      ? stencil
            : !strcmp(argv[1], "neighbours") ? neighbours
                                             : reduction)(atoi(argv[2]));
}
