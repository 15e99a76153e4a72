/* A module of covered.cu's program that nothing uses. */
__global__ void in_unused_module(int *out) {
    *out = 8; /* runs: 0 */
}
