/* Plain CUDA with a planted bug: the last thread's right neighbour lies past the array. */
#include <cstdio>

__global__ void smooth(float *out, const float *in, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < count)
        out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;
}

int main() {
    const int count = 1000;
    float host[count], *in, *out;
    for (int i = 0; i < count; i++)
        host[i] = i * i;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    smooth<<<4, 256>>>(out, in, count);
    cudaMemcpy(host, out + 10, sizeof *host, cudaMemcpyDeviceToHost);
    printf("cell 10 is now %g\n", *host);
    cudaFree(in);
    cudaFree(out);
}
