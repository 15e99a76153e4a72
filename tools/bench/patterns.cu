/* Correct programs that are hard for --cpu, each in a different way. The work grows with the size.
 *
 * Usage: patterns NAME SIZE */
#include "timing.h"
#include <cooperative_groups.h>
#include <string.h>

const int THREADS = 128, WARP = 32;

template <class Element> static Element *zeroes(size_t count) {
    Element *array;
    MUST(cudaMalloc(&array, count * sizeof *array) || cudaMemset(array, 0, count * sizeof *array));
    return array;
}

static __device__ unsigned own_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* Finite-element assembly: each block is a cell with a small dense matrix, and adds into nodes that
 * it shares with its neighbours. */
static __global__ void assemble(float *residual, const float *solution, const float *matrix) {
    const int NODES = 27, SHARED_NODES = 9;
    __shared__ float values[NODES];
    unsigned node = blockIdx.x * (NODES - SHARED_NODES) + threadIdx.x;
    if (threadIdx.x < NODES)
        values[threadIdx.x] = solution[node];
    __syncthreads();
    if (threadIdx.x >= NODES)
        return;
    float sum = 0;
    for (int other = 0; other < NODES; other++)
        sum += matrix[other * NODES + threadIdx.x] * values[other];
    atomicAdd(&residual[node], sum);
}

static void float_atomics(int cells) {
    float *residual = zeroes<float>(27 * cells), *solution = zeroes<float>(27 * cells),
          *matrix = zeroes<float>(27 * 27);
    for (int step = 0; step < 20; step++)
        assemble<<<cells, WARP>>>(residual, solution, matrix);
}

struct Body {
    double position[3], velocity[3], mass;
};

static __global__ void drift(Body *bodies) {
    Body &own = bodies[own_index()];
    for (int axis = 0; axis < 3; axis++) {
        own.velocity[axis] -= own.mass * own.position[axis];
        own.position[axis] += own.velocity[axis];
    }
}

static void structs_in_place(int count) {
    Body *bodies = zeroes<Body>(count);
    for (int step = 0; step < 10; step++)
        drift<<<count / THREADS, THREADS>>>(bodies);
}

const int FIELDS = 64;

static __global__ void mix(float *mixed, const float *const *fields) {
    float sum = 0;
    for (int i = 0; i < FIELDS; i++)
        sum += fields[(own_index() + i) % FIELDS][own_index()];
    mixed[own_index()] = sum;
}

static void pointer_table(int length) {
    float *fields[FIELDS], **table = zeroes<float *>(FIELDS);
    for (float *&field : fields)
        field = zeroes<float>(length);
    MUST(cudaMemcpy(table, fields, sizeof fields, cudaMemcpyHostToDevice));
    mix<<<length / THREADS, THREADS>>>(zeroes<float>(length), table);
}

static __global__ void increment(int *values) {
    values[own_index()]++;
}

static void small_launches(int count) {
    int *values = zeroes<int>(2 * WARP);
    for (int i = 0; i < count; i++) {
        increment<<<2, WARP>>>(values);
        MUST(cudaDeviceSynchronize());
    }
}

static void many_arrays(int count) {
    for (int i = 0; i < count; i++)
        increment<<<1, WARP>>>(zeroes<int>(WARP));
}

static __global__ void rotate(int *values) {
    for (int step = 0; step < 5; step++) {
        int next = values[(own_index() + 1) % (gridDim.x * WARP)];
        cooperative_groups::this_grid().sync();
        values[own_index()] = next;
        cooperative_groups::this_grid().sync();
    }
}

static void grid_barriers(int blocks) {
    int *values = zeroes<int>(blocks * WARP);
    void *arguments[] = {&values};
    MUST(cudaLaunchCooperativeKernel((void *)rotate, blocks, WARP, arguments));
}

static __global__ void deposit(int *mutex, int *balance) {
    while (atomicCAS(mutex, 0, 1) != 0)
        continue;
    __threadfence();
    *balance += 1;
    __threadfence();
    atomicExch(mutex, 0);
}

static void one_lock(int threads) {
    deposit<<<threads / WARP, WARP>>>(zeroes<int>(1), zeroes<int>(1));
}

#define PATTERN(name) \
    { #name, name }

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(int size);
    } patterns[] = {PATTERN(float_atomics),  PATTERN(structs_in_place), PATTERN(pointer_table),
                    PATTERN(small_launches), PATTERN(many_arrays),      PATTERN(grid_barriers),
                    PATTERN(one_lock)};
    for (const auto &pattern : patterns)
        if (argc == 3 && !strcmp(argv[1], pattern.name)) {
            pattern.run(atoi(argv[2]));
            return cudaDeviceSynchronize() || cudaDeviceReset();
        }
    fputs("Usage: patterns NAME SIZE\n", stderr);
    return 2;
}
