/* A kernel whose last thread writes past the end of its block, unless there is an argument. */
__global__ void clear(float *values, int last) {
    if (threadIdx.x <= last)
        values[threadIdx.x] = 0;
}

int main(int argc, char **) {
    float *density;
    cudaMalloc(&density, 100 * sizeof(float));
    clear<<<1, 128>>>(density, argc > 1 ? 99 : 100);
    return cudaFree(density);
}
