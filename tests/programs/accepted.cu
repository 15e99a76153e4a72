/* Usage: accepted [LETTERS]
 * Each letter turns on one fault. Several are in one kernel, and differ as little as they can.
 * whole/reports/fault_rule_test.c runs this. */
#include <cstring>

static const char *letters = "";

static int has(char letter) {
    return strchr(letters, letter) != nullptr;
}

__global__ void fill(int *out, const int *in, int first, int second, int read) {
    out[threadIdx.x + first] = in[threadIdx.x + read];
    __syncthreads();
    out[threadIdx.x + second] = 2;
}

__global__ void exchange(int *out, bool skips_first, bool skips_second) {
    __shared__ int tile[64];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = 1;
    if (!skips_first)
        __syncthreads();
    int other = tile[63 - threadIdx.x];
    __syncthreads();
    tile[threadIdx.x] = other + 1;
    if (!skips_second)
        __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void relax(int *out, const int *cells, bool branches, bool keeps) {
    if (branches && cells[0] == 12345)
        out[1] = 0;
    if (keeps)
        out[0] = cells[1] + 1;
}

int main(int argc, char **argv) {
    int *out, *in, *ghosts, host[64];
    letters = argc > 1 ? argv[1] : "";
    cudaMalloc(&out, sizeof host);
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&ghosts, sizeof host);
    cudaMemset(in, 0, sizeof host);
    cudaMemset(out, 0, sizeof host);
    fill<<<1, 64>>>(out, in, has('a'), has('b'), has('c'));
    exchange<<<1, 64>>>(out, has('r'), has('s'));
    relax<<<1, 1>>>(out, ghosts, has('g'), has('k'));
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(out);
    cudaFree(in);
    cudaFree(ghosts);
}
