/* The heat equation's stencil, for the host and the device. */
#ifndef HEAT_H
#define HEAT_H

#ifdef __CUDACC__
#define HEAT_ANYWHERE __host__ __device__
extern "C" void heat_launch(float *next, const float *now);
#else
#define HEAT_ANYWHERE
void heat_launch(float *next, const float *now);
#endif

enum { SIDE = 64, CELLS = SIDE * SIDE };

/* The edge stays cold. Dividing by powers of two rounds alike on the host and on the device. */
HEAT_ANYWHERE static inline float heat_at(const float *now, int cell) {
    int row = cell / SIDE, column = cell % SIDE;
    if (row == 0 || column == 0 || row == SIDE - 1 || column == SIDE - 1)
        return 0;
    return now[cell] / 2 +
           (now[cell - 1] + now[cell + 1] + now[cell - SIDE] + now[cell + SIDE]) / 8;
}

#endif
