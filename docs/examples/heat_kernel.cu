#include "heat.h"

static __global__ void step(float *next, const float *now) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    next[cell] = heat_at(now, cell);
}

void heat_launch(float *next, const float *now) {
    step<<<SIDE, SIDE>>>(next, now);
}
